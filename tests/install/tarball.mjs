/** `npm run check:tarball`: a release's tarball on this machine. It builds nothing, so it needs no Rust. */

import { test } from "node:test";
import { thisPlatform } from "../../scripts/native.mjs";
import { pathArguments } from "./arguments.mjs";

const [tarball] = pathArguments("TARBALL");
// Importing it installs Pi.
const { tour } = await import("./tour.mjs");

test(`Node ${process.versions.node}`, (t) => tour(t, { tarball, runtime: process.execPath, platform: thisPlatform() }));
