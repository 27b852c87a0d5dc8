// The application's side of the tasks, for every SDK.

import { z } from "zod";

export const SquareInput = z.object({ n: z.number() });

export const square = ({ n }) => String(n * n);

export const City = z.object({ city: z.string(), population: z.number() });

export const showCity = ({ city, population }) => `${city}: ${population}`;

export const asked = (prompt) => [{ role: "user", content: prompt }];

// Returns the text that a stream helper announces, piece by piece, under an event's name.
export async function liveText(stream, event, pieceOf = (piece) => piece) {
  let text = "";
  await stream
    .on(event, (announced) => {
      text += pieceOf(announced);
    })
    .done();
  return text;
}
