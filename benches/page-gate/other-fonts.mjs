// Screenshots as a system with other fonts would take them: every family falls back to DejaVu.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { openTab } from "../../scripts/chromium.mjs";

export const SOURCE = "source-other-fonts.png";

const FAMILIES = { serif: "DejaVu Serif", "sans-serif": "DejaVu Sans", monospace: "DejaVu Sans Mono" };

/** Adds SOURCE beside each true.html.
 * @param {string} corpus @param {string[]} names The pages' folders.
 * @param {import("../../scripts/chromium.mjs").Viewport} window */
export async function shootInOtherFonts(corpus, names, window) {
  const folder = await mkdtemp(path.join(tmpdir(), "veri-fonts-"));
  const settings = path.join(folder, "fonts.conf");
  const aliases = Object.entries(FAMILIES).map(
    ([generic, family]) => `<alias><family>${generic}</family><prefer><family>${family}</family></prefer></alias>`,
  );
  const fallback = `<match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match>`;
  const fonts = `<dir>/usr/share/fonts/truetype/dejavu</dir><cachedir>${folder}</cachedir>`;
  await writeFile(settings, `<fontconfig>${fonts}${aliases.join("")}${fallback}</fontconfig>`);
  const tab = await openTab({ corpus }, { FONTCONFIG_FILE: settings });
  try {
    for (const name of names) {
      await tab.load(`corpus/${name}/true.html`, window);
      await tab.load(`corpus/${name}/true.html`, { ...window, height: (await tab.contentSize()).height });
      await writeFile(path.join(corpus, name, SOURCE), await tab.screenshot());
    }
  } finally {
    await tab.close();
    await rm(folder, { recursive: true });
  }
}
