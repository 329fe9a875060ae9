import { defineConfig } from "vitest/config";

export default defineConfig({
	test: {
		include: ["{harness,tests}/**/*.test.mjs"],
		testTimeout: 120_000,
		// Pi loads the product itself, and the harness runs as plain Node would run it.
		server: { deps: { external: [/\/harness\/(?!pi\.mjs|.*\.test\.mjs)/, /\/dist\//] } },
	},
});
