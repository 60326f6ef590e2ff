export function render({model}) {
  const sheet = make("div", {class: "sheet", "data-plot": "circuit"})
  follow(model, ["svg"], () => {
    sheet.innerHTML = model.svg.replace(/\b(a|U)_(fb|in|res)\b/g, '$1<tspan class="sub">$2</tspan>')
  })
  follow(model, ["stale"], () => sheet.setAttribute("aria-busy", model.stale))
  return sheet
}
