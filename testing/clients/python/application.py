"""The application's side of the tasks, for every SDK."""

from pydantic import BaseModel

SQUARE = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def square(n: int) -> str:
    """Squares a number."""
    return str(n * n)


def asked(prompt):
    return [{"role": "user", "content": prompt}]


class District(BaseModel):
    name: str
    population: int


class City(BaseModel):
    city: str
    districts: list[District]
    mayor: str | None = None

    def show(self):
        return f"{self.city}: {sum(district.population for district in self.districts)}"
