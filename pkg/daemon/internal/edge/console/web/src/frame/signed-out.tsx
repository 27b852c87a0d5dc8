import { Copyable } from "../ui/action";
import { Toast } from "../ui/toast";

export function SignedOut({ why }: { why: string }) {
  return (
    <main class="welcome card">
      <strong class="brand">Firefly</strong>
      <h1>{why}</h1>
      <p class="faint">Run this in a terminal. It opens a link that signs one browser in, once.</p>
      <Copyable text="firefly console" />
      <Toast />
    </main>
  );
}
