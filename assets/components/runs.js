export function render({model}) {
  const list = make("select", {onchange: () => model.send_msg(list.value)})
  follow(model, ["titles", "chosen"], () => {
    const entries = [["", "None"], ...Object.entries(model.titles)]
    if (model.chosen && !(model.chosen in model.titles)) entries.push([model.chosen, "The run on screen"])
    // Options are changed in place, so that a running run's count does not close an open list.
    list.length = entries.length
    entries.forEach(([value, text], index) => Object.assign(list.options[index], {value, text}))
    list.value = model.chosen
  })
  return make("label", {}, "Stored run", list)
}
