/** Checks a Mac library's code signature. A Mac with Apple silicon kills a process that loads one that is wrong. */

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

const MACH_HEADER_BYTES = 32;
const LC_CODE_SIGNATURE = 0x1d;
const EMBEDDED_SIGNATURE = 0xfade0cc0;
const CODE_DIRECTORY = 0xfade0c02;
const SHA_256 = 2;

/** The signature lists a hash for each page of the file that comes before it. */
export function expectValidSignature(file) {
	const start = signatureOffset(file);
	const signature = file.subarray(start);
	assert.equal(signature.readUInt32BE(0), EMBEDDED_SIGNATURE);
	const directory = signature.subarray(signature.readUInt32BE(16));
	assert.equal(directory.readUInt32BE(0), CODE_DIRECTORY);

	const hashes = directory.subarray(directory.readUInt32BE(16));
	const pages = directory.readUInt32BE(28);
	const signedBytes = directory.readUInt32BE(32);
	const hashBytes = directory[36];
	const pageBytes = 2 ** directory[39];
	assert.equal(directory[37], SHA_256);
	assert.equal(signedBytes, start, "The signature does not cover the whole library.");
	assert.equal(pages, Math.ceil(signedBytes / pageBytes));

	for (let page = 0; page < pages; page++) {
		const content = file.subarray(page * pageBytes, Math.min((page + 1) * pageBytes, signedBytes));
		const signed = hashes.toString("hex", page * hashBytes, (page + 1) * hashBytes);
		assert.equal(createHash("sha256").update(content).digest("hex"), signed, `Page ${page} is not as it was signed.`);
	}
}

function signatureOffset(file) {
	const commands = file.readUInt32LE(16);
	let offset = MACH_HEADER_BYTES;
	for (let command = 0; command < commands; command++) {
		if (file.readUInt32LE(offset) === LC_CODE_SIGNATURE) return file.readUInt32LE(offset + 8);
		offset += file.readUInt32LE(offset + 4);
	}
	assert.fail("The library is not signed.");
}
