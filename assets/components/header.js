const STATUS = {
  compiling: "Compiling, only this once…",
  working: "Computing…",
  saving: "Preparing the file…",
  stopped: "Stopped",
}

function saveFile({file, base64}) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))
  const url = URL.createObjectURL(new Blob([bytes]))
  make("a", {href: url, download: file}).click()
  setTimeout(() => URL.revokeObjectURL(url), 10000)
}

// Material's drop-down lists open on a click only.
function openListByKey(event) {
  const [target] = event.composedPath()
  if (["Enter", " ", "ArrowDown"].includes(event.key) && target.matches("[role=combobox][aria-expanded=false]")) target.click()
}

export function render({model}) {
  addEventListener("keydown", openListByKey, {capture: true})
  const ask = (action, more = {}) => () => model.send_msg({action, ...more})
  const action = (label, title, onclick) => make("button", {title, onclick}, label)

  const tabs = model.tabs.map((tab) => make("button", {role: "tab", onclick: ask("tab", {tab})}, tab[0].toUpperCase() + tab.slice(1)))
  const revealTab = () => tabs[model.tabs.indexOf(model.tab)]?.scrollIntoView({block: "nearest", inline: "center"})
  follow(model, ["tab"], () => {
    tabs.forEach((node, i) => node.setAttribute("aria-selected", model.tabs[i] === model.tab))
    if (model.narrow) revealTab()
  })

  const [status, bar] = [make("span"), make("progress", {"aria-label": "Progress"})]
  const stop = action("Stop", "Stop computing", ask("stop"))
  const resume = action("Resume", "Go on computing", ask("resume"))
  const activity = make("div", {class: "activity"}, status, bar, stop, resume)
  follow(model, ["activity"], () => {
    const {status: now = "idle", fraction} = model.activity
    activity.dataset.status = now
    status.textContent = STATUS[now] ?? ""
    resume.hidden = now !== "stopped"
    stop.hidden = now === "stopped" || now === "idle"
    bar.hidden = fraction == null
    if (fraction) bar.value = fraction
    else bar.removeAttribute("value")
  })

  const [heading, text] = [make("h2"), make("textarea", {readonly: "", spellcheck: "false", "aria-label": "Text to copy"})]
  // The clipboard API is missing on a classroom's plain HTTP; this works everywhere.
  const copy = () => { text.select(); document.execCommand("copy") }
  const dialog = make("dialog", {}, heading, text,
    make("footer", {}, action("Copy", "", () => { copy(); dialog.close() }), action("Close", "", () => dialog.close())))
  const offer = (title, content) => {
    heading.textContent = title
    text.value = content
    text.rows = Math.min(content.split("\n").length + 1, 22)
    dialog.showModal()
    text.scrollTop = 0
  }
  const toast = make("div", {class: "toast", role: "alert", hidden: "", onclick: () => { toast.hidden = true }})
  model.on("msg:custom", (message) => {
    if (message.file) saveFile(message)
    if (message.script) offer("This screen in Python", message.script)
    if (!message.notice) return
    toast.textContent = message.notice
    toast.hidden = false
    setTimeout(() => { toast.hidden = true }, 8000)
  })

  // Browsers limit how often the address may change, so wait for a slider to rest.
  let timer
  const address = () => `${location.origin}${location.pathname}?${model.query}`
  follow(model, ["query"], () => {
    clearTimeout(timer)
    timer = setTimeout(() => history.replaceState(null, "", address() + location.hash), 150)
  })

  model.on("after_render", () => {
    model.narrow = innerWidth < 600
    if (model.narrow) revealTab()
  })

  const projector = action("Projector", "Large type and lines", ask("projector"))
  follow(model, ["scale"], () => {
    document.documentElement.style.setProperty("--qrc-scale", model.scale)
    projector.setAttribute("aria-pressed", model.scale > 1)
  })

  return make("div", {class: "bar"},
    make("h1", {}, "qrc", make("span", {}, "-explorer")),
    make("nav", {role: "tablist"}, ...tabs),
    activity,
    make("div", {class: "actions"},
      action("Link", "A link to this screen", () => offer("A link to this screen", address())),
      action("Copy as Python", "A script that returns the numbers on this screen", ask("python")),
      action("Export", "Save a report as one HTML file", ask("export")),
      projector),
    dialog, toast)
}
