// xterm.js styles itself with <style> elements and style attributes, both of which the content security policy
// forbids. Importing this turns them into calls of the CSS object model, which only the page's own scripts can make.
// Its documentOverride option would be neater, but its scrollbar and its rows ignore that.

const createElement = document.createElement.bind(document);

/** Stands in for a <style>, with a sheet that the page has adopted. */
function styleElement(): HTMLElement {
  const sheet = new CSSStyleSheet();
  const element = createElement("template");
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  element.remove = () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
  };
  return Object.defineProperty(element, "textContent", { set: (rules: string) => sheet.replaceSync(rules) });
}

document.createElement = (tag: string) => (tag === "style" ? styleElement() : createElement(tag));

HTMLSpanElement.prototype.setAttribute = function (name, value) {
  if (name === "style") {
    this.style.cssText = value;
  } else {
    Element.prototype.setAttribute.call(this, name, value);
  }
};

export {};
