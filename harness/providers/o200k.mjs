/**
 * Counts o200k tokens with the vocabulary and the split pattern of js-tiktoken.
 * Its own encoder is slow to load, remembers nothing, and does not finish on a long word.
 */

import o200k from "js-tiktoken/ranks/o200k_base";

/** Text is counted in chunks, since each request repeats most of the one before it. */
const CHUNK_CHARACTERS = 4096;
/** A longer word is counted in parts, which can add a token at each cut. */
const LONGEST_WORD_BYTES = 512;
const MOST_REMEMBERED_CHUNKS = 4096;
const MOST_REMEMBERED_WORDS = 100_000;
const WORD = new RegExp(o200k.pat_str, "gu");

/** The rank of each token, by its bytes as a Latin-1 string. It is loaded on first use. */
let ranks;

function loadRanks() {
	const loaded = new Map();
	for (const line of o200k.bpe_ranks.split("\n").filter(Boolean)) {
		const [, firstRank, ...tokens] = line.split(" ");
		for (const [index, token] of tokens.entries()) loaded.set(atob(token), Number(firstRank) + index);
	}
	return loaded;
}

function memoised(count, mostEntries) {
	const counts = new Map();
	return (text) => {
		let tokens = counts.get(text);
		if (tokens === undefined) {
			if (counts.size >= mostEntries) counts.clear();
			tokens = count(text);
			counts.set(text, tokens);
		}
		return tokens;
	};
}

/** Byte-pair encoding: joins the pair of lowest rank until no pair is a token. */
function countBytes(bytes) {
	if (ranks.has(bytes)) return 1;
	const parts = bytes.split("");
	const rankOfPairAt = (index) => ranks.get(parts[index] + parts[index + 1]) ?? Number.POSITIVE_INFINITY;
	const pairRanks = parts.slice(1).map((_, index) => rankOfPairAt(index));
	for (;;) {
		const lowest = Math.min(...pairRanks);
		if (lowest === Number.POSITIVE_INFINITY) return parts.length;
		const index = pairRanks.indexOf(lowest);
		parts.splice(index, 2, parts[index] + parts[index + 1]);
		pairRanks.splice(index, 1);
		if (index > 0) pairRanks[index - 1] = rankOfPairAt(index - 1);
		if (index < pairRanks.length) pairRanks[index] = rankOfPairAt(index);
	}
}

const countWord = memoised((word) => {
	const bytes = Buffer.from(word).toString("latin1");
	let tokens = 0;
	for (let start = 0; start < bytes.length; start += LONGEST_WORD_BYTES) {
		tokens += countBytes(bytes.slice(start, start + LONGEST_WORD_BYTES));
	}
	return tokens;
}, MOST_REMEMBERED_WORDS);

const countChunk = memoised((chunk) => {
	let tokens = 0;
	for (const word of chunk.match(WORD) ?? []) tokens += countWord(word);
	return tokens;
}, MOST_REMEMBERED_CHUNKS);

/** The chunk that begins at `start`. It ends with a line where it can, and never inside a surrogate pair. */
function chunkAt(text, start) {
	const longest = text.slice(start, start + CHUNK_CHARACTERS);
	if (start + longest.length === text.length) return longest;
	const lastNewline = longest.lastIndexOf("\n");
	if (lastNewline >= 0) return longest.slice(0, lastNewline + 1);
	return /[\ud800-\udbff]/.test(longest.at(-1)) ? longest.slice(0, -1) : longest;
}

/** Exact for a text of one chunk. Each further chunk can be a token or two off. */
export function countO200k(text) {
	ranks ??= loadRanks();
	let tokens = 0;
	for (let start = 0; start < text.length; ) {
		const chunk = chunkAt(text, start);
		tokens += countChunk(chunk);
		start += chunk.length;
	}
	return tokens;
}
