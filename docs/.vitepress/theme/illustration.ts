import { withBase } from "vitepress";
import { defineComponent, h, onBeforeUnmount, onMounted, ref, shallowRef, watchEffect } from "vue";
import type { Stage } from "./stage";

const description = "A suspension bridge at dusk, with points of light crossing it in both directions";

/**
 * The home page's picture. It is decoration: it reads no state and calls nothing.
 * The page is served with a still image, which stays wherever script or WebGL is missing.
 */
export const Illustration = defineComponent(() => {
  const canvas = ref<HTMLCanvasElement>();
  const stage = shallowRef<Stage>();
  const playing = ref(false);
  const mounted = new AbortController();

  onMounted(async () => {
    const context = canvas.value?.getContext("webgl2", { antialias: true });
    if (!context) {
      return;
    }
    const { createStage } = await import("./stage");
    if (!canvas.value) {
      return;
    }
    const stillness = matchMedia("(prefers-reduced-motion: reduce)");
    const followPreference = () => {
      playing.value = !stillness.matches;
    };
    stillness.addEventListener("change", followPreference, { signal: mounted.signal });
    followPreference();
    stage.value = createStage(canvas.value, context);
  });
  watchEffect(() => stage.value?.setPlaying(playing.value));
  onBeforeUnmount(() => {
    mounted.abort();
    stage.value?.dispose();
  });

  const toggle = () => {
    playing.value = !playing.value;
  };
  return () =>
    h("figure", { class: "illustration" }, [
      h("img", { src: withBase("/bridge.svg"), alt: description }),
      h("canvas", { ref: canvas, class: { live: stage.value }, "aria-hidden": "true" }),
      stage.value && h("button", { type: "button", onClick: toggle }, playing.value ? "Pause" : "Play"),
    ]);
});
