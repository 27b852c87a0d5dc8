import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, type ButtonLook, IconButton } from "./button";

interface DialogProps {
  title: string;
  narrow?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, narrow, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close(); // Only closing gives the focus back.
  }, []);
  // Escape is heard as `cancel`. The `close` event comes a frame later, and would shut a dialog opened meanwhile.
  // The close button comes last, so that the focus starts on the first field.
  return (
    <dialog ref={dialog} class={narrow ? "narrow" : undefined} aria-label={title} onCancel={onClose}>
      <h2>{title}</h2>
      {children}
      <IconButton label="Close" icon={X} onClick={onClose} />
    </dialog>
  );
}

interface OpenerProps extends ButtonLook {
  /** The dialog's title, if that is not the label. */
  title?: string;
  narrow?: boolean;
  children: (close: () => void) => ComponentChildren;
}

/** A button that opens a dialog, whose content is made only then. */
export function Opener({ title, narrow, children, ...button }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {open && (
        <Dialog title={title ?? button.label} narrow={narrow} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
