export function render({model}) {
  const note = make("div", {role: "status"})
  follow(model, ["headline", "text", "tone", "accent", "action", "stale"], () => {
    const {headline, text, accent, action} = model
    note.className = `remark ${model.tone}${model.stale ? " stale" : ""}`
    note.hidden = !headline && !text
    const dot = accent ? make("i", {style: `background: ${accent}`}) : ""
    note.replaceChildren(
      make("p", {}, dot, make("b", {}, ...typeset(headline)), " ", ...typeset(text)),
      action ? make("button", {onclick: () => model.send_msg("acted")}, ...typeset(action)) : "",
    )
  })
  return note
}
