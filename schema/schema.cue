package schema

#Service: {...}
