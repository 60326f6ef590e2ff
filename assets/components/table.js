export function render({model}) {
  const box = make("div", {class: "scroll"})
  follow(model, ["rows"], () => {
    const line = (cells, index) => make("tr", {}, ...cells.map((cell) => make(index ? "td" : "th", {}, ...typeset(cell))))
    box.hidden = !model.rows.length
    box.replaceChildren(make("table", {}, ...model.rows.map(line)))
  })
  return box
}
