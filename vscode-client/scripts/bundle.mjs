// Fills dist/ with all that the extension carries: its code, the licences of what that bundles, and the server's wheel.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import process from "node:process";
import spawn from "cross-spawn";
import { build } from "esbuild";

function writeLicences(builds) {
  const inputs = builds.flatMap((result) => Object.keys(result.metafile.inputs));
  const packages = new Set(inputs.map((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]).filter(Boolean));
  const notices = [...packages].sort().map((folder) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
    const files = fs.readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
    const texts = files.map((file) => fs.readFileSync(path.join(folder, file), "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  const own = fs.readFileSync("../LICENSE", "utf8");
  fs.writeFileSync("dist/LICENSES.txt", [own, ...notices].join(`\n${"-".repeat(80)}\n`));
}

function buildWheel() {
  // From a copy: setuptools would pack whatever an earlier build left in the checkout.
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), "opgraph-"));
  try {
    for (const part of ["pyproject.toml", "README.md", "LICENSE", "server", "schemas"]) {
      fs.cpSync(path.join("..", part), path.join(copy, part), { recursive: true });
    }
    const python = process.env.PYTHON ?? (process.platform === "win32" ? "python" : "python3");
    const pip = ["-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "--no-deps", "--wheel-dir", "dist"];
    const { error, status } = spawn.sync(python, [...pip, copy], { stdio: "inherit" });
    if (status !== 0) {
      throw new Error(`${python} could not build the server's wheel.`, { cause: error });
    }
  } finally {
    fs.rmSync(copy, { recursive: true });
  }
}

fs.rmSync("dist", { recursive: true, force: true });
const common = { bundle: true, minify: true, metafile: true, outdir: "dist", target: "es2022" };
writeLicences([
  await build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  await build({ ...common, entryPoints: ["webview/main.ts", "webview/style.css"] }),
  await build({ ...common, entryPoints: { "layout-worker": "elkjs/lib/elk-worker.min.js" }, format: "iife" }),
]);
buildWheel();
