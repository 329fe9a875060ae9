/** Valid PNG images, which Pi passes on as they are. */

import { crc32 } from "node:zlib";

export const PIXEL = {
	type: "image",
	mimeType: "image/png",
	data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
};

/** The PNG signature and the header chunk. */
const HEADER_BYTES = 33;

function bigEndian(value) {
	const bytes = Buffer.alloc(4);
	bytes.writeUInt32BE(value);
	return bytes;
}

/** An image that differs for each tag, and takes about this many bytes of a request. It is one pixel and a comment. */
export function screenshot(tag, bytes = 0) {
	const pixel = Buffer.from(PIXEL.data, "base64");
	const comment = Buffer.from(`Comment\0${tag}`.padEnd((bytes * 3) / 4, "."));
	const chunk = Buffer.concat([Buffer.from("tEXt"), comment]);
	const png = Buffer.concat([
		pixel.subarray(0, HEADER_BYTES),
		bigEndian(comment.length),
		chunk,
		bigEndian(crc32(chunk)),
		pixel.subarray(HEADER_BYTES),
	]);
	return { ...PIXEL, data: png.toString("base64") };
}

/** Every test provider refuses a request that holds this image. */
export const POISONED_IMAGE = screenshot("poisoned");
