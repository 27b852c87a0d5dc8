import { AdditiveBlending, DataTexture, Group, LinearFilter, Sprite, SpriteMaterial } from "three";
import { halfLength } from "./bridge";

/** Requests cross one way in the near lane, and answers come back in the far one. */
const lanes = [
  { z: 0.6, speed: 3.4, color: 0xffc24b },
  { z: -0.6, speed: -4.1, color: 0x5fe3d0 },
];
const packetsPerLane = 9;
const trailLength = 7;
const goldenRatio = (1 + Math.sqrt(5)) / 2;

/** A soft round spot of light. */
function glow(): DataTexture {
  const size = 64;
  const pixels = new Uint8Array(4 * size * size).fill(255);
  for (let i = 0; i < size * size; i++) {
    const fromCentre = Math.hypot((i % size) - size / 2, Math.floor(i / size) - size / 2) / (size / 2);
    pixels[4 * i + 3] = 255 * Math.min(1, 1.8 * Math.max(0, 1 - fromCentre) ** 3);
  }
  const texture = new DataTexture(pixels, size, size);
  texture.magFilter = LinearFilter;
  texture.needsUpdate = true;
  return texture;
}

export function createPackets(): { object: Group; moveTo(seconds: number): void } {
  const map = glow();
  const lights = lanes.flatMap(({ z, speed, color }) => {
    const material = new SpriteMaterial({ map, color, blending: AdditiveBlending, depthWrite: false, fog: false });
    return Array.from({ length: packetsPerLane * trailLength }, (_, i) => {
      const [packet, behind] = [Math.floor(i / trailLength), i % trailLength];
      const sprite = new Sprite(material);
      sprite.scale.setScalar(1.3 * 0.72 ** behind);
      // Multiples of the golden ratio space the packets unevenly, with no two close together.
      const start = (packet + z / 5) * goldenRatio * 2 * halfLength - Math.sign(speed) * behind * 0.2;
      return { sprite, start, speed, z };
    });
  });
  return {
    object: new Group().add(...lights.map(({ sprite }) => sprite)),
    moveTo(seconds) {
      for (const { sprite, start, speed, z } of lights) {
        const crossings = (start + speed * seconds) / (2 * halfLength);
        sprite.position.set((2 * (crossings - Math.floor(crossings)) - 1) * halfLength, 0.4, z);
      }
    },
  };
}
