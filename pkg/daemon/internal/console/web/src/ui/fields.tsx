interface FieldProps {
  label: string;
  name: string;
  required?: boolean;
  hint?: string;
  initial?: string;
}

export function Input({ label, name, required, hint, initial }: FieldProps) {
  return (
    <label>
      {label}
      <input name={name} required={required} placeholder={hint} defaultValue={initial} autocomplete="off" />
    </label>
  );
}

export function Area({ label, name, required, hint, initial, rows = 3 }: FieldProps & { rows?: number }) {
  return (
    <label>
      {label}
      <textarea name={name} required={required} placeholder={hint} defaultValue={initial} rows={rows} />
    </label>
  );
}

export function Select({ label, name, required, options }: FieldProps & { options: string[] }) {
  return (
    <label>
      {label}
      <select name={name} required={required}>
        {options.map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}

export function Check({ label, name, value }: FieldProps & { value?: string }) {
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value ?? "on"} />
      {label}
    </label>
  );
}
