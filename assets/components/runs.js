export function render({model}) {
  const list = make("select", {onchange: () => model.send_msg(list.value)})
  follow(model, ["titles", "chosen"], () => {
    const entries = [["", "None"], ...Object.entries(model.titles)]
    if (model.chosen && !(model.chosen in model.titles)) entries.push([model.chosen, "The run on screen"])
    list.replaceChildren(...entries.map(([value, title]) => make("option", {value}, title)))
    list.value = model.chosen
  })
  return make("label", {}, "Stored run", list)
}
