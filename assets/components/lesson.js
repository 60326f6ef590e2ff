export function render({model}) {
  const root = make("div", {class: "lesson"})
  const button = (attributes, message, ...content) =>
    make("button", {...attributes, onclick: () => model.send_msg(message)}, ...content)
  const prose = (tag, text, attributes = {}) => make(tag, attributes, ...typeset(text))

  const menu = (lessons) => make("div", {class: "menu"}, ...lessons.map(([lesson, title, summary, steps]) =>
    button({class: "sheet"}, {lesson, step: 1}, prose("h2", title), prose("p", summary), make("span", {}, `Start · ${steps} steps`))))

  const page = ({lesson, name, steps, step, title, text, question, choices, chosen, answer, explanation}) => {
    const options = choices.map((choice, index) => {
      const verdict = index + 1 === answer ? "right" : index + 1 === chosen ? "wrong" : ""
      const node = button({class: `choice ${verdict}`}, {answer: index + 1}, ...typeset(choice))
      node.disabled = chosen > 0
      return node
    })
    const outcome = chosen ? [make("b", {}, chosen === answer ? "Right. " : "Not quite. "), ...typeset(explanation)] : []
    return make("div", {class: "sheet step"},
      make("nav", {},
        button({}, {lesson: ""}, "All lessons"),
        prose("span", `${name} · ${step} of ${steps}`),
        step > 1 ? button({}, {lesson, step: step - 1}, "Back") : "",
        button({class: chosen ? "next" : ""}, {lesson, step: step + 1}, step < steps ? "Next" : "Finish")),
      make("div", {}, prose("h2", title), prose("p", text)),
      make("div", {}, prose("h3", question), make("div", {class: "choices"}, ...options)),
      make("p", {class: "explanation", role: "status"}, ...outcome))
  }

  follow(model, ["content"], () => {
    const hadFocus = root.matches(":focus-within")
    root.replaceChildren(model.content.menu ? menu(model.content.menu) : model.content.step ? page(model.content) : "")
    if (hadFocus) root.querySelector(".next, .choice, .menu button")?.focus({preventScroll: true})
  })
  return root
}
