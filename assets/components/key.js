export function render({model}) {
  // The server checks this too, but by then a key would have crossed the network.
  if (!isSecureContext) return make("p", {}, "A key is not taken over plain HTTP from another machine.")
  const input = make("input", {type: "password", placeholder: "Your own API key", "aria-label": "API key", autocomplete: "off"})
  const send = () => {
    model.send_msg(input.value)
    input.value = ""
  }
  input.addEventListener("keydown", ({key}) => key === "Enter" && send())
  return make("div", {class: "key"}, input, make("button", {onclick: send}, "Connect"))
}
