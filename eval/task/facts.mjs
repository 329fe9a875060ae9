// @ts-check
/** What a seed decides: the names and values that the repository, the user and the services of a task agree on. */

import { dice } from "../../harness/random.mjs";

export const CARRIERS = ["norpost", "velox", "tramar"];
export const SOURCES = ["atlas", "borealis"];
export const CITIES = ["Leeds", "Ghent", "Porto", "Malmo", "Graz", "Turin", "Brno", "Lille", "Gdansk", "Bilbao"];
export const COUNTRIES = ["AT", "BE", "CZ", "DK", "ES", "FI", "FR", "IE", "IT", "NL", "PL", "PT"];
export const FEES = ["oversize", "saturday", "signature", "redelivery", "customs", "remoteArea"];
export const LIMITS = ["quoteCacheSize", "labelPoolSize", "webhookBatchSize", "trackingPageSize", "manifestQueueSize"];
export const FLAGS = ["gzipLabels", "reuseSockets", "prefetchZones", "batchTracking", "lazyManifests"];
export const TICKET_KINDS = ["damaged", "late", "billing", "address"];
/** The user wants the queue worked until this many tickets about damage are filed. */
export const DAMAGED_TO_FILE = 4;
export const AMENDMENT_PAGES = 3;

/**
 * @template T
 * @param {ReturnType<typeof dice>} random
 * @param {T[]} items
 */
export function shuffled(random, items) {
	const ranked = items.map((item) => ({ item, rank: random.between(0, 1e9) }));
	return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}

/**
 * @param {number} seed
 * @param {number} bulk The share of the logs, tables and boilerplate that is written. Only tests use less than 1.
 */
export function factsOf(seed, bulk = 1) {
	const random = dice(`facts ${seed}`);
	const { between, pick } = random;
	const [earlyCountry = "", lateCountry = ""] = shuffled(random, COUNTRIES);
	const surcharge = between(61, 89);
	const others = () => pick(["late", "billing", "address"]);
	const beforeLastDamaged = [...Array(DAMAGED_TO_FILE - 1).fill("damaged"), ...Array.from({ length: 8 }, others)];
	/** @type {string[]} */
	const tickets = [...shuffled(random, beforeLastDamaged), "damaged", others(), "damaged", others(), others()];
	const amendmentsOfPage = () =>
		shuffled(random, FEES)
			.slice(0, 3)
			.map((fee) => ({ fee, cents: pick([-1, 1, 1]) * between(11, 59) }));
	return {
		seed,
		bulk,
		auditor: pick(["Priya", "Tomas", "Ingrid", "Kwame"]),
		earlyCountry,
		lateCountry,
		roundingKg: pick([0.25, 0.5, 2]),
		attic: `attic/${pick(["retired", "removed", "graveyard", "old"])}-${between(10, 99)}.txt`,
		firstSurcharge: surcharge / 10,
		surcharge: (surcharge - between(3, 17)) / 10,
		worstCarrier: pick(CARRIERS),
		lostParcel: { id: `PX${between(100_000, 999_999)}`, trace: between(2 ** 28, 2 ** 32 - 1).toString(16) },
		lane: `${pick(CITIES)}-${pick(COUNTRIES)}`,
		laneCents: { early: between(400, 690), late: between(700, 990) },
		choice: { number: pick(["2", "3", "4"]), letter: pick(["B", "C", "D"]) },
		fees: Object.fromEntries(FEES.map((fee) => [fee, between(200, 900)])),
		amendments: Array.from({ length: AMENDMENT_PAGES }, amendmentsOfPage),
		tickets: tickets.map((kind, index) => ({ id: `T-${4100 + 40 * index + between(0, 39)}`, kind })),
		depot: pick(CITIES),
		cutoffs: Object.fromEntries(CITIES.map((city) => [city, `${between(14, 19)}:${between(10, 55)}`])),
	};
}

/** @typedef {ReturnType<typeof factsOf>} Facts */
