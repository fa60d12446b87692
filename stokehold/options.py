"""Command-line options as settings, with a mistake named by its option."""

from typing import Any

from pydantic import ValidationError

from stokehold_core.errors import UserError


def validated[Model](model: type[Model], **values: Any) -> Model:
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("sources", "name").replace("_", "-")
        raise UserError(f"--{option}: {first['msg']}") from None
