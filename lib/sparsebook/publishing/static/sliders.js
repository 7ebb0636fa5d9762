// Shows the precomputed frame that matches a figure's sliders. The last slider varies fastest.
document.addEventListener("DOMContentLoaded", () => {
  for (const picture of document.querySelectorAll(".sb-figure img")) {
    picture.addEventListener("click", () => picture.classList.toggle("sb-enlarged"));
  }
  for (const panel of document.querySelectorAll(".sb-controls")) {
    const frames = JSON.parse(panel.dataset.frames);
    const inputs = [...panel.querySelectorAll("input")];
    const picture = panel.parentElement.querySelector("img");
    const update = () => {
      let frame = 0;
      for (const input of inputs) {
        const readouts = JSON.parse(input.dataset.readouts);
        const readout = readouts[input.valueAsNumber];
        input.nextElementSibling.textContent = readout;
        input.setAttribute("aria-valuetext", readout);
        frame = frame * readouts.length + input.valueAsNumber;
      }
      picture.src = frames[frame];
    };
    for (const input of inputs) {
      input.disabled = false;
      input.addEventListener("input", update);
    }
    update();
  }
});
