import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface FieldProps {
  label: string;
  name: string;
  required?: boolean;
  hint?: string;
  initial?: string;
}

/** The label stands apart from its control, whose content would otherwise become part of its name. */
export function Field({ label, children }: { label: string; children: (id: string) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(id)}
    </div>
  );
}

export function Input({
  label,
  hint,
  initial,
  ...input
}: FieldProps & { readOnly?: boolean; pattern?: string; title?: string }) {
  return (
    <Field label={label}>
      {(id) => <input id={id} {...input} placeholder={hint} defaultValue={initial} autocomplete="off" />}
    </Field>
  );
}

export const NumberInput = (props: FieldProps) => (
  <Input {...props} pattern="\s*\d+\s*" title="A whole number, in digits" />
);

export function Area({ label, hint, initial, rows = 3, ...area }: FieldProps & { rows?: number }) {
  return (
    <Field label={label}>
      {(id) => <textarea id={id} {...area} placeholder={hint} defaultValue={initial} rows={rows} />}
    </Field>
  );
}

/** A value, or a value and its text. */
export type Option = string | [value: string, text: string];

export function Options({ of }: { of: Option[] }) {
  return of
    .map((option) => (typeof option === "string" ? [option, option] : option))
    .map(([value, text]) => (
      <option key={value} value={value}>
        {text}
      </option>
    ));
}

export function Select({ label, name, options }: { label: string; name: string; options: Option[] }) {
  return (
    <Field label={label}>
      {(id) => (
        <select id={id} name={name}>
          <Options of={options} />
        </select>
      )}
    </Field>
  );
}

interface CheckProps {
  label: string;
  name: string;
  value?: string;
  hint?: string;
  initial?: boolean;
}

export function Check({ label, name, value = "on", hint, initial }: CheckProps) {
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value} defaultChecked={initial} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}
