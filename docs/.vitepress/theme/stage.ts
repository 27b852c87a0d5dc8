import { DirectionalLight, Fog, HemisphereLight, PerspectiveCamera, Scene, WebGLRenderer } from "three";
import { createBridge } from "./bridge";
import { createPackets } from "./packets";

export interface Stage {
  setPlaying(playing: boolean): void;
  dispose(): void;
}

/** The longest step, in seconds, so that a hidden tab or a pause causes no jump. */
const longestStep = 0.1;

/** Draws the scene on a canvas, over the dusk that the style sheet puts behind it. */
export function createStage(canvas: HTMLCanvasElement, context: WebGL2RenderingContext): Stage {
  const renderer = new WebGLRenderer({ canvas, context, alpha: true });
  const camera = new PerspectiveCamera();
  const packets = createPackets();
  const sunset = new DirectionalLight(0xffc9a0, 2.2);
  sunset.position.set(-20, 8, 12);
  const scene = new Scene().add(createBridge(), packets.object, sunset, new HemisphereLight(0x9db4ff, 0x10182c, 1.6));
  scene.fog = new Fog(0x27325a, 28, 75);

  let seconds = 0;
  const draw = () => {
    packets.moveTo(seconds);
    camera.position.set(-12 + 2 * Math.sin(seconds / 9), 5.5, 25);
    camera.lookAt(-1.5, 1.8, 0);
    renderer.render(scene, camera);
  };
  const sizes = new ResizeObserver(() => {
    renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
    camera.aspect = canvas.clientWidth / canvas.clientHeight;
    camera.fov = 82 / camera.aspect; // keeps both towers in view at any width
    camera.updateProjectionMatrix();
    draw();
  });
  sizes.observe(canvas);

  let lastFrame = 0;
  const animate = (now: number) => {
    seconds += Math.min((now - lastFrame) / 1000, longestStep);
    lastFrame = now;
    draw();
  };
  return {
    setPlaying: (playing) => renderer.setAnimationLoop(playing ? animate : null),
    dispose() {
      sizes.disconnect();
      renderer.dispose();
      renderer.forceContextLoss();
    },
  };
}
