/** The font size of a specimen, in pixels. Its square cell is half as large again. */
var SPECIMEN_PX = 28;

/**
 * Draws characters in some fonts: a grid with `columns` cells a row, font after font.
 * @param {string[]} characters @param {string[]} fonts Each is a weight and a family, with % for the size.
 * @param {number} columns @param {string} inter The file of the family "veri-inter", in Base64.
 */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
async function specimens(characters, fonts, columns, inter) {
  const file = Uint8Array.from(atob(inter), (byte) => byte.charCodeAt(0));
  const face = await new FontFace("veri-inter", file, { weight: "500" }).load();
  document.fonts.add(face);
  const canvas = /** @type {HTMLCanvasElement} */ (document.createElementNS("http://www.w3.org/1999/xhtml", "canvas"));
  const [width, height] = [1.5 * SPECIMEN_PX, 1.5 * SPECIMEN_PX];
  canvas.width = columns * width;
  canvas.height = Math.ceil((characters.length * fonts.length) / columns) * height;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#fff";
  /** @type {number[]} */
  const advances = [];
  for (const font of fonts) {
    pen.font = font.replace("%", `${SPECIMEN_PX}px`);
    for (const character of characters) {
      const [column, row] = [advances.length % columns, Math.floor(advances.length / columns)];
      pen.fillText(character, column * width + SPECIMEN_PX / 7, row * height + 1.1 * SPECIMEN_PX, 1.3 * SPECIMEN_PX);
      advances.push(pen.measureText(character).width);
    }
  }
  document.fonts.delete(face);
  return { png: canvas.toDataURL().split(",")[1], advances };
}
