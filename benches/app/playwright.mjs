// The flow of run.mjs in Playwright, with the same browser and a picture after each step, as veri keeps.

import { openTab } from "../../scripts/chromium.mjs";

const project = process.argv[2];
const tab = await openTab({ site: project });
const { page } = tab;
await page.route(/\.invalid\/(app\.js|form\.html)$/, (route) =>
  route.fulfill({ path: `${project}${new URL(route.request().url()).pathname}` }),
);
const steps = [
  () => tab.load("site/index.html", { width: 1280, height: 800 }),
  () => page.getByText("Welcome").waitFor({ state: "hidden" }),
  // Playwright does not wait for the page's own request, after which the button gets its handler.
  () => page.waitForFunction("join.onclick").then(() => page.getByText("Join").click()),
  () => page.getByLabel("Name").fill("Ada"),
  () => page.keyboard.press("Enter"),
  () => page.getByText("Welcome, Ada").waitFor(),
];
try {
  for (const step of steps) {
    await step();
    await tab.screenshot();
  }
} finally {
  await tab.close();
}
