"""The safe default: which columns to hold fixed when the user names no confounders."""

from collections.abc import Iterable

from causalfair.data.inference import name_words

# A name counts only if all its words are known: "account_age" and "age_of_car" are not a person's age.
_TRAITS = {
    "age": "age birthyear yearofbirth birthdate dateofbirth dob yob birthcohort yearborn",
    "sex": "sex gender male female woman sexbirth birthsex",
    "race": "race racial raceethnicity ethnicityrace",
    "ethnicity": "ethnicity ethnic hispanic ethnicorigin hispanicorigin",
    "origin": "nativecountry birthcountry countryofbirth birthplace placeofbirth countryoforigin "
    "origincountry nationalorigin foreignborn borncountry countryborn birthstate stateofbirth",
}
_TRAIT_OF = {spelling: trait for trait, spellings in _TRAITS.items() for spelling in spellings.split()}
_PERSONS = "applicant borrower candidate client customer defendant derived employee patient person respondent"
_FORMS = "assigned at band bin bracket cat category code group in is range s student user years yrs"
_FILLERS = frozenset(f"{_PERSONS} {_FORMS}".split())
# One-hot columns: "sex_Male", "race_Black", "native-country_Mexico".
_VALUES = {
    "sex": {"m", "f", "male", "female", "man", "woman", "other"},
    "race": {"white", "black", "asian", "african", "american", "caucasian", "hispanic", "native", "other"}
    | {"amer", "indian", "eskimo", "pac", "pacific", "islander"},
}


def birth_trait(name: str) -> str | None:
    """What a name plainly says is set at birth: "age", "sex", "race", "ethnicity", "origin" or None."""
    words = [word for word in name_words(name) if word not in _FILLERS]
    for length in range(len(words), 0, -1):
        trait = _TRAIT_OF.get("".join(words[:length]))
        if trait and (trait == "origin" or set(words[length:]) <= _VALUES.get(trait, set())):
            return trait
    return None


def default_confounders(names: Iterable[str], protected: Iterable[str] = ()) -> list[str]:
    """The columns whose names plainly say that they are set at birth.

    Another form of a protected attribute, such as `age_cat` for `age`, is left out: it has to move with it.

    Examples
    --------
    >>> default_confounders(["age", "wage", "account_age", "native-country", "sex"], protected=["sex"])
    ['age', 'native-country']
    """
    audited = {None, *map(birth_trait, protected)}
    return [name for name in names if birth_trait(name) not in audited]
