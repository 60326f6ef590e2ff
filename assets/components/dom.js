// Shared by the components and the report. Text only ever enters the page as text nodes.
function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value)
    else node.setAttribute(name, value)
  }
  node.append(...children)
  return node
}

// The papers' symbols get real subscripts.
function typeset(text) {
  return text.split(/(a_fb|a_in|C_Σ|R²_d|U_res|ρ_EV)/).flatMap((part, index) => {
    if (index % 2 === 0) return [part]
    const [base, subscript] = part.split("_")
    return [base, make("sub", {}, subscript)]
  })
}

function follow(model, names, update) {
  model.on(names, update)
  update()
}

function legendNodes({legend, scale}, onToggle) {
  const nodes = legend.map(({label, color, mark, on}) => {
    const parts = [make("i", {class: mark, style: `--mark: ${color}`}), make("span", {}, ...typeset(label))]
    if (on === undefined) return make("span", {class: "entry"}, ...parts)
    return make("button", {class: "entry", "aria-pressed": on, onclick: () => onToggle(label)}, ...parts)
  })
  if (scale) {
    const ramp = make("i", {class: "ramp", style: `background: linear-gradient(90deg, ${scale.palette})`})
    const end = (value) => String(+value.toPrecision(2))
    const name = make("span", {}, ...typeset(scale.label))
    nodes.push(make("span", {class: "entry"}, name, make("span", {}, end(scale.low)), ramp, end(scale.high)))
  }
  return nodes
}
