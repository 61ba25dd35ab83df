"use strict";
const sections = [...document.querySelectorAll("section")];
const zoomChoice = document.getElementById("zoom");
const MARGINS = 64, LEAST_ENLARGED_WIDTH = 480, MOST_ZOOM = 16;

const numberOf = (section, name) => Number(section.style.getPropertyValue(name));

// Only whole zooms keep every pixel the same size.
function setZoom() {
  const panes = document.body.dataset.view === "side" ? 3 : 2;
  for (const section of sections) {
    const width = numberOf(section, "--width");
    const least = width < LEAST_ENLARGED_WIDTH ? 2 : 1;
    const fit = Math.floor((document.body.clientWidth - MARGINS) / panes / width);
    const zoom = zoomChoice.value || Math.min(Math.max(fit, least), MOST_ZOOM);
    section.style.setProperty("--zoom", zoom);
  }
}

async function readPixels(img) {
  const source = new Image();
  source.src = img.dataset.planes ?? img.src;
  await source.decode();
  const context = new OffscreenCanvas(source.width, source.height).getContext("2d");
  context.drawImage(source, 0, 0);
  return context.getImageData(0, 0, source.width, source.height).data;
}

async function describePixel(img, x, y) {
  if (!img || x >= img.naturalWidth || y >= img.naturalHeight) return "none";
  const data = await (img.pixels ??= readPixels(img));
  const at = 4 * (y * img.naturalWidth + x);
  const color = [...data.slice(at, at + 3)];
  const alpha = img.dataset.planes ? data[at + data.length / 2] : 255;
  return `rgba(${color.join(", ")}, ${alpha}), 5-bit ${color.map((c) => c >> 3).join(" ")}`;
}

async function showPixel(section, event) {
  const bounds = event.currentTarget.getBoundingClientRect(), zoom = numberOf(section, "--zoom");
  const x = Math.max(Math.floor((event.clientX - bounds.left) / zoom), 0);
  const y = Math.max(Math.floor((event.clientY - bounds.top) / zoom), 0);
  const [expected, actual] = await Promise.all(
    [".expected img", ".actual img"].map((each) => describePixel(section.querySelector(each), x, y)),
  );
  section.querySelector("output").textContent =
    `(${x}, ${y})   expected ${expected}   actual ${actual}`;
}

for (const section of sections) {
  const slider = section.querySelector(".slider");
  const setSplit = () => section.style.setProperty("--split", slider.value);
  slider.addEventListener("input", setSplit);
  setSplit();
  for (const picture of section.querySelectorAll(".picture")) {
    picture.addEventListener("pointermove", (event) => showPixel(section, event));
    picture.addEventListener("click", () => section.classList.toggle("flipped"));
  }
}

document.addEventListener("change", (event) => {
  if (event.target.name === "view") document.body.dataset.view = event.target.value;
  setZoom();
});
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "f" || event.ctrlKey || event.metaKey) return;
  for (const section of sections) section.classList.toggle("flipped");
});
window.addEventListener("resize", setZoom);
setZoom();
