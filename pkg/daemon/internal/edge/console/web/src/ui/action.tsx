import { Check, Copy as CopyIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { refreshAll } from "../lib/events";
import { messageOf } from "../lib/http";
import { Button, type ButtonLook } from "./button";
import { Opener } from "./dialog";
import { type Fields, Form } from "./form";
import { toast } from "./toast";

/** A button that acts at once. */
export function Action({ run, ...button }: ButtonLook & { run: () => Promise<unknown> }) {
  const [busy, setBusy] = useState(false);
  async function act() {
    setBusy(true);
    await run().then(refreshAll, (error) => toast(messageOf(error), true));
    setBusy(false);
  }
  return <Button {...button} busy={busy} onClick={act} />;
}

interface ConfirmProps extends ButtonLook {
  question: string;
  consequence: string;
  /** Set for an action that deserves a second thought but destroys nothing. */
  harmless?: boolean;
  run: (fields: Fields) => Promise<unknown>;
  /** Further fields. */
  children?: ComponentChildren;
}

/** A button that asks first. */
export function Confirm({ question, consequence, harmless, run, children, ...button }: ConfirmProps) {
  return (
    <Opener {...button} title={question} narrow>
      {(close) => (
        <Form
          submit={button.label}
          danger={!harmless}
          run={(fields) => run(fields).then(close)}
          beside={<Button label="Go back" onClick={close} />}
        >
          <p class="text faint">{consequence}</p>
          {children}
        </Form>
      )}
    </Opener>
  );
}

const copiedFor = 2000;

export function Copy({ label = "Copy", text }: { label?: string; text: string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), copiedFor);
  }
  const refused = () => toast("The browser did not let this page use the clipboard.", true);
  return <Button label={label} icon={copied ? Check : CopyIcon} onClick={() => copy().catch(refused)} />;
}

/** A command or a secret, with a button that copies it. */
export const Copyable = ({ text }: { text: string }) => (
  <div class="command">
    <pre>{text}</pre>
    <Copy text={text} />
  </div>
);
