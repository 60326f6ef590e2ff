export function render({model}) {
  const [title, note, legend] = [make("h2"), make("p", {class: "caption"}), make("div", {class: "legend"})]
  const message = make("p", {class: "message", role: "alert"})
  const saves = ["svg", "png", "csv"].map((kind) =>
    make("button", {title: `Download as ${kind.toUpperCase()}`, onclick: () => model.send_msg({download: kind})}, kind.toUpperCase()),
  )
  const figure = make("div", {class: "figure"}, model.get_child("figure"), message)
  const card = make("section", {class: "plot", "data-plot": model.plot_name},
    make("header", {}, title, note, legend), make("div", {class: "saves"}, ...saves), figure)
  let drawnLegend
  follow(model, ["heading"], () => {
    const {heading} = model
    title.replaceChildren(...typeset(heading.title))
    note.replaceChildren(...typeset(heading.note))
    note.title = heading.note
    const wanted = JSON.stringify([heading.legend, heading.scale])
    if (wanted === drawnLegend) return
    drawnLegend = wanted
    legend.replaceChildren(...legendNodes(heading, (label) => model.send_msg({toggle: label})))
  })
  follow(model, ["stale", "message"], () => {
    card.setAttribute("aria-busy", model.stale)
    message.hidden = !model.message
    message.replaceChildren(...typeset(model.message))
  })
  return card
}
