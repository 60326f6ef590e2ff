// Draws the figures, and replays precomputed frames on them as the slider moves.
const {figures, stops} = JSON.parse(document.getElementById("data").textContent)

for (const root of document.querySelectorAll(".typeset")) {
  for (const node of [root, ...root.querySelectorAll("dt, dd")]) {
    if (!node.children.length) node.replaceChildren(...typeset(node.textContent))
  }
}

// Columns of numbers are stored as base64 of their bytes.
function unpack(column) {
  if (typeof column !== "string") return column
  return new Float64Array(Uint8Array.from(atob(column), (character) => character.charCodeAt(0)).buffer)
}

function showHeading(card, figure, heading) {
  card.querySelector("h2").replaceChildren(...typeset(heading.title))
  card.querySelector(".caption").replaceChildren(...typeset(heading.note))
  const layersOf = (label) => figure.renderers.filter((_, i) => heading.layers[i] === label)
  const legend = heading.legend.map((entry) => ("on" in entry ? {...entry, on: layersOf(entry.label)[0].visible} : entry))
  card.querySelector(".legend").replaceChildren(...legendNodes({...heading, legend}, (label) => {
    for (const layer of layersOf(label)) layer.visible = !layer.visible
    showHeading(card, figure, heading)
  }))
}

function showFrame(card, figure, {data, ranges, labels, heading}) {
  for (const [layer, columns] of Object.entries(data)) {
    const unpacked = Object.entries(columns).map(([name, column]) => [name, unpack(column)])
    figure.renderers[layer].data_source.data = Object.fromEntries(unpacked)
  }
  ;[[figure.x_range, figure.below[0]], [figure.y_range, figure.left[0]]].forEach(([range, axis], i) => {
    const [start, end] = ranges[i]
    range.setv({start, end, reset_start: start, reset_end: end})
    axis.axis_label = labels[i]
  })
  showHeading(card, figure, heading)
}

Promise.all(figures.map(async ({item, heading, frames}, number) => {
  const views = await Bokeh.embed.embed_item(item, `figure-${number}`)
  const [card, figure] = [document.getElementById(`card-${number}`), views.roots[0].model]
  showHeading(card, figure, heading)
  return (stop) => frames && showFrame(card, figure, frames[stop])
})).then((updates) => {
  const slider = document.getElementById("slider")
  const move = () => {
    const [value, reading] = stops[slider.value]
    document.getElementById("value").textContent = value
    document.getElementById("reading").replaceChildren(...typeset(reading))
    for (const update of updates) update(slider.value)
  }
  slider?.addEventListener("input", move)
  if (slider) move()
  document.body.dataset.drawn = "true"
})
