// Renders examples/pages/NAME.png from each case's reference solution: node scripts/render-cases.mjs [NAME...]

import { readFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import sharp from "sharp";
import { openTab } from "./chromium.mjs";

const PAGES = fileURLToPath(new URL("../examples/pages", import.meta.url));

const [, ...rows] = (await readFile(path.join(PAGES, "cases.tsv"), "utf8")).trim().split("\n");
const cases = new Map(
  rows.map((row) => {
    const [name, width, height, scale] = row.split("\t");
    return [name, { width: Number(width), height: Number(height), scale: Number(scale) }];
  }),
);
const names = process.argv.length > 2 ? process.argv.slice(2) : [...cases.keys()];

const tab = await openTab({ reference: path.join(PAGES, ".reference") });
try {
  for (const name of names) {
    const viewport = cases.get(name);
    if (!viewport) throw new Error(`no case "${name}" in cases.tsv`);
    const blocked = await tab.load(`reference/${name}/answer.html`, viewport);
    if (blocked.length > 0) throw new Error(`${name} asks for files that it does not have: ${blocked.join(", ")}`);
    const { width, height } = await tab.contentSize();
    if (width > viewport.width || height > viewport.height) {
      console.error(`${name} needs ${width}x${height}: correct its row in cases.tsv`);
      process.exitCode = 1;
      continue;
    }
    const file = path.join(PAGES, `${name}.png`);
    const { size } = await sharp(await tab.screenshot())
      .removeAlpha()
      .png({ compressionLevel: 9 })
      .toFile(file);
    console.log(`${name}.png\t${Math.round(size / 1024)} KiB`);
  }
} finally {
  await tab.close();
}
