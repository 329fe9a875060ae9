import { defineConfig } from "vitest/config";

export default defineConfig({
	test: {
		include: ["tests/**/*.test.mjs"],
		testTimeout: 120_000,
		// Pi loads the product itself, and the harness runs as plain Node would run it.
		server: { deps: { external: [/tests\/support\/(?!pi\.mjs)/, /\/dist\//] } },
	},
});
