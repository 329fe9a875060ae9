import { defineConfig } from "vitest/config";

export default defineConfig({
	test: {
		include: ["{harness,tests}/**/*.test.mjs"],
		testTimeout: 120_000,
		maxWorkers: "100%",
		// A worker imports Pi once for all its files. So a test must put back whatever it changes in its process.
		isolate: false,
		unstubEnvs: true,
		restoreMocks: true,
		// Pi loads the product itself, and the harness runs as plain Node would run it.
		server: { deps: { external: [/\/harness\/(?!pi\.mjs|.*\.test\.mjs)/, /\/dist\//] } },
	},
});
