/** Esc ends every wait of ours. */

/** Resolves as `work` does, or to undefined as soon as `signal` is aborted. The work itself goes on. */
export async function unlessAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result | undefined> {
	let stop = (): void => {};
	const aborted = new Promise<undefined>((resolve) => (stop = () => resolve(undefined)));
	if (signal?.aborted) stop();
	signal?.addEventListener("abort", stop);
	return Promise.race([work, aborted]).finally(() => signal?.removeEventListener("abort", stop));
}
