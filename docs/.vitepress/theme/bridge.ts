import {
  BoxGeometry,
  CatmullRomCurve3,
  ConeGeometry,
  Group,
  Mesh,
  MeshLambertMaterial,
  TubeGeometry,
  Vector3,
} from "three";

/** The deck runs along x, from -halfLength to halfLength, with its top at y = 0. */
export const halfLength = 24;
const halfWidth = 1.3;
const towerAt = 9;
const towerHeight = 6;
const lowestCable = 0.7;

const steel = new MeshLambertMaterial({ color: 0xaebbe0 });
const road = new MeshLambertMaterial({ color: 0x232c4d });
const rock = new MeshLambertMaterial({ color: 0x2a3559, flatShading: true });

/** The main cable hangs in a parabola between the towers, and sags down to each shore. */
function cableHeight(x: number): number {
  const distance = Math.abs(x);
  if (distance <= towerAt) {
    return lowestCable + (towerHeight - lowestCable) * (distance / towerAt) ** 2;
  }
  return towerHeight * ((halfLength - distance) / (halfLength - towerAt)) ** 1.7;
}

function box(size: [number, number, number], at: [number, number, number], material = steel): Mesh {
  const mesh = new Mesh(new BoxGeometry(...size), material);
  mesh.position.set(...at);
  return mesh;
}

function cable(from: number, to: number, z: number): Mesh {
  const points = Array.from({ length: 17 }, (_, i) => from + ((to - from) * i) / 16).map(
    (x) => new Vector3(x, cableHeight(x), z),
  );
  return new Mesh(new TubeGeometry(new CatmullRomCurve3(points), 48, 0.055, 6), steel);
}

function side(z: number): Mesh[] {
  const parts = [cable(-halfLength, -towerAt, z), cable(-towerAt, towerAt, z), cable(towerAt, halfLength, z)];
  for (let x = 1 - halfLength; x < halfLength; x++) {
    parts.push(box([0.025, cableHeight(x), 0.025], [x, cableHeight(x) / 2, z]));
  }
  for (const x of [-towerAt, towerAt]) {
    parts.push(box([0.4, towerHeight + 12.3, 0.3], [x, (towerHeight - 11.7) / 2, z]));
  }
  return [...parts, box([2 * halfLength, 0.12, 0.08], [0, -0.05, z])];
}

/** The deck ends inside a hill on each shore, so packets come and go unseen. */
function hill(x: number, z: number, height: number): Mesh {
  const mesh = new Mesh(new ConeGeometry(height * 0.9, height, 7), rock);
  mesh.position.set(x, height / 2 - 12, z);
  return mesh;
}

export function createBridge(): Group {
  const crossbeams = [-towerAt, towerAt].flatMap((x) =>
    [-1, 2.6, 4.3, 5.8].map((y) => box([0.28, 0.3, 2 * halfWidth], [x, y, 0])),
  );
  const deck = box([2 * halfLength, 0.3, 2 * halfWidth], [0, -0.15, 0], road);
  const shores = [-1, 1].flatMap((end) => [hill(end * 26, 0, 16), hill(end * 34, -5, 19), hill(end * 33, 6, 14)]);
  return new Group().add(deck, ...shores, ...crossbeams, ...side(-halfWidth), ...side(halfWidth));
}
