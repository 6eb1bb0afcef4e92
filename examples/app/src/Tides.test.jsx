import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Tides } from "./Tides.jsx";

test("each tide has its height", () => {
  expect(renderToStaticMarkup(<Tides />)).toContain("4.6 metres");
});
