export function render({model}) {
  const box = make("div", {class: "options", role: "group", "aria-label": "Answers"})
  follow(model, ["labels"], () => {
    box.hidden = !model.labels.length
    box.replaceChildren(...model.labels.map((label) => make("button", {onclick: () => model.send_msg({label})}, label)))
  })
  return box
}
