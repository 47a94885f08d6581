// Brings the document in line with a description, and touches only what differs, so that focus,
// selection and scroll outlast an update. Strings only ever become text nodes.

/** @type {WeakMap<Node, {id: string, props: Tag["props"]}>} */
const made = new WeakMap();

/**
 * Props are attributes, except for `on...` (listeners), `key` (identity among siblings), `value`,
 * `drawn` (called with the element after each update) and `holds` (see `isBeingRead`).
 * @param {string} selector A name and classes, as in `td.number`.
 * @param {Tag["props"]} props
 * @param {Content[]} content
 * @returns {Tag}
 */
export function h(selector, props = {}, ...content) {
  const [name, ...classes] = selector.split(".");
  return { name, props: { class: classes.join(" ") || null, ...props }, children: flat(content) };
}

/** @type {(content: Content) => (Tag | string)[]} */
const flat = (content) =>
  Array.isArray(content) ? content.flatMap(flat) : content ? [content] : [];

/**
 * @param {Element} parent
 * @param {Content} content
 * @param {boolean} isUnasked Whether time caused this update, and not the user.
 */
export function render(parent, content, isUnasked = false) {
  const old = new Map([...parent.childNodes].map((node) => [made.get(node)?.id, node]));
  /** @type {Map<string, number>} */
  const seen = new Map();
  const children = flat(content).map((child) => {
    const kind = typeof child === "string" ? "" : `${child.name} ${child.props.key ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    const id = `${seen.get(kind)} ${kind}`;
    const node = old.get(id) ?? create(child);
    old.delete(id);
    return { child, id, node };
  });

  old.forEach((node) => node.remove());
  arrange(
    parent,
    children.map(({ node }) => node),
  );
  for (const { child, id, node } of children) {
    if (typeof child !== "string") update(/** @type {Element} */ (node), child, isUnasked);
    else if (node.nodeValue !== child) node.nodeValue = child;
    made.set(node, { id, props: typeof child === "string" ? {} : child.props });
  }
}

/** @param {Tag | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode(child);
  return ["svg", "path"].includes(child.name)
    ? document.createElementNS("http://www.w3.org/2000/svg", child.name)
    : document.createElement(child.name);
}

/**
 * A node that is moved loses focus and selection, so the others move around it.
 * @param {Element} parent
 * @param {ChildNode[]} nodes
 */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || (node.parentNode === parent && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
const isInUse = (node) => node.contains(document.activeElement) || hasSelection(node);

/** @param {Node} node */
function hasSelection(node) {
  const selection = getSelection();
  return selection?.type === "Range" && node.contains(selection.anchorNode);
}

/**
 * A list that `holds` stands still while this is so, or its rows would slide away from the reader.
 * @param {Element} element
 */
function isBeingRead(element) {
  return (
    (matchMedia("(hover: hover)").matches && element.matches(":hover")) ||
    element.matches(":has(:focus-visible)") ||
    hasSelection(element) ||
    element.getBoundingClientRect().top < 0
  );
}

/**
 * @param {Element} element
 * @param {Tag} tag
 * @param {boolean} isUnasked
 */
function update(element, { props, children }, isUnasked) {
  const before = made.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...props })) {
    if (props[name] === before[name] || ["key", "drawn", "holds"].includes(name)) continue;
    if (name.startsWith("on") || name === "value") {
      if (Reflect.get(element, name) !== props[name]) Reflect.set(element, name, props[name] ?? "");
    } else {
      const value = props[name] ?? false;
      if (value === false) element.removeAttribute(name);
      else element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  if (props.holds && element.toggleAttribute("data-held", isUnasked && isBeingRead(element)))
    return;
  render(element, children, isUnasked);
  if (typeof props.drawn === "function") props.drawn(element);
}
