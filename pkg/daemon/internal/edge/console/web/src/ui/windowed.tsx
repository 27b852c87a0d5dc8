import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** How far out of view a block is still drawn, so that scrolling finds it ready. */
const margin = "800px";

interface BlockProps {
  scroller: RefObject<HTMLElement | null>;
  estimate: number;
  /** Draws the block before it is known to be near, so that what is first in view does not flicker. */
  eager: boolean;
  children: () => ComponentChildren;
}

/** Draws its content while it is near the view, and otherwise only keeps its height. */
function Block({ scroller, estimate, eager, children }: BlockProps) {
  const element = useRef<HTMLDivElement>(null);
  const [{ near, height }, setState] = useState<{ near: boolean; height?: number }>({ near: eager });
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        const near = entries.at(-1)?.isIntersecting || element.current?.contains(document.activeElement) || false;
        setState((before) => (near === before.near ? before : { near, height: element.current?.offsetHeight }));
      },
      { root: scroller.current, rootMargin: margin },
    );
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} style={{ height: near ? "" : `${height ?? estimate}px` }}>
      {near && children()}
    </div>
  );
}

/** Keeps a scroller at its end while its content grows, unless the reader has scrolled up or opened something. */
export function useFollowing(scroller: RefObject<HTMLElement | null>, enabled = true) {
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!enabled || !box) {
      return;
    }
    let following = true;
    let lastTop = 0;
    box.onscroll = () => {
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
      following = atEnd || (following && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    };
    box.onclick = (event) => {
      following &&= !(event.target as Element).closest("[aria-expanded], summary");
    };
    const observer = new ResizeObserver(() => following && box.scrollTo(0, box.scrollHeight));
    observer.observe(box.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);
}

interface WindowedProps<T> {
  label: string;
  items: T[];
  /** The usual height of an item, in pixels. */
  estimate: number;
  /** Starts at the end, and stays there. */
  follow?: boolean;
  /** How many items are drawn or dropped together. */
  blockSize?: number;
  /** Each new value scrolls to the item whose element has that `data-index`. */
  jump?: { index: number };
  children: (item: T) => ComponentChildren;
}

/** A scrolling list of any length, with items of any height, of which only those near the view are in the page. */
export function Windowed<T>({ label, items, estimate, follow, blockSize = 25, jump, children }: WindowedProps<T>) {
  const scroller = useRef<HTMLElement>(null);
  useFollowing(scroller, Boolean(follow));
  useLayoutEffect(() => {
    let frame = 0;
    // Its block is drawn only once that is in view.
    function approach(index: number) {
      const box = scroller.current as HTMLElement;
      const item = box.querySelector(`[data-index="${index}"]`);
      const target = item ?? box.firstElementChild?.children[Math.floor(index / blockSize)];
      box.scrollTop += (target?.getBoundingClientRect().top ?? 0) - box.getBoundingClientRect().top;
      frame = item || !target ? 0 : requestAnimationFrame(() => approach(index));
    }
    if (jump) {
      approach(jump.index);
    }
    return () => cancelAnimationFrame(frame);
  }, [jump]);
  const starts = Array.from({ length: Math.ceil(items.length / blockSize) }, (_, block) => block * blockSize);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <section ref={scroller} class="scroller" aria-label={label} tabIndex={0}>
      <div>
        {starts.map((start) => (
          <Block
            key={start}
            scroller={scroller}
            estimate={estimate * Math.min(blockSize, items.length - start)}
            eager={(follow ? items.length - start : start) <= 50}
          >
            {() => items.slice(start, start + blockSize).map(children)}
          </Block>
        ))}
      </div>
    </section>
  );
}
