/** An extension that does nothing. */

export default function nothing(): void {}
