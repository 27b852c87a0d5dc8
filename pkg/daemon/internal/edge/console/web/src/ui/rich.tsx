// An agent's text and a command's output, drawn as elements. Neither ever becomes markup, nor loads anything.

import Anser from "anser";
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { parse } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";

/** Longer text is shown plain, as parsing it could hold the page up. */
const longestParsed = 50_000;
const longestColoured = 2000;

/** Source code in colour. The language is a name or a file's extension. */
export function Coloured({ text, language }: { text: string; language: string }) {
  const known = languages.find(({ id }) => id === lang(language));
  if (!known || text.length > longestColoured) {
    return <>{text}</>;
  }
  return parse(text, known.config).lines.map(({ tokens }, index) => [
    index ? "\n" : "",
    ...tokens.map(({ type, value }) =>
      ["keyword", "string", "comment", "class"].includes(type) ? h("span", { class: `syntax-${type}` }, value) : value,
    ),
  ]);
}

const drawAll = (tokens: Token[] = []) => tokens.map((token) => draw(token as MarkedToken));

const drawRow = (tag: string) => (cells: Tokens.TableCell[]) =>
  h(
    "tr",
    null,
    cells.map((cell) => h(tag, null, drawAll(cell.tokens))),
  );

function draw(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{drawAll(token.tokens)}</p>;
    case "heading": // The page has its own outline.
      return <p class="heading">{drawAll(token.tokens)}</p>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, drawAll(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return (
        <pre>
          <Coloured text={token.text} language={token.lang ?? ""} />
        </pre>
      );
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.start || undefined },
        token.items.map((item) => h("li", null, drawAll(item.tokens))),
      );
    case "table":
      return h("table", null, h("tbody", null, drawRow("th")(token.header), token.rows.map(drawRow("td"))));
    case "link":
    case "image":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {token.text || token.href}
        </a>
      ) : (
        token.raw
      );
    case "text":
      return token.tokens ? drawAll(token.tokens) : token.raw;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

export function Markdown({ text }: { text: string }) {
  const drawn = useMemo(() => (text.length > longestParsed ? text : drawAll(lexer(text))), [text]);
  return <div class="text markdown">{drawn}</div>;
}

/** A command's output. The named colours follow the theme, and the rest are dropped with their codes. */
export const Printed = ({ text }: { text: string }) => (
  <pre>
    {Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(({ content, fg, decorations }) =>
      h(
        "span",
        { class: [fg?.replace("bright-", ""), decorations.includes("bold") && "ansi-bold"].filter(Boolean).join(" ") },
        content,
      ),
    )}
  </pre>
);
