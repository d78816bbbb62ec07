pet: [fee, adopted, kind]
