//! Values that look like what their field's name says. One that the field's constraints refuse is seeded instead.

use mockyard_engine::{
    answer::{Seeder, names},
    draws::Stream,
};
use mockyard_spec::{
    field::{Field, Kind},
    shape::Shape,
};
use serde_json::Value;

const GIVEN_NAMES: [&str; 12] = ["Ada", "Bo", "Chen", "Dev", "Eva", "Femi", "Gil", "Hana", "Ivo", "Jun", "Kai", "Lea"];
const FAMILY_NAMES: [&str; 11] =
    ["Alder", "Brook", "Cole", "Dale", "Ellis", "Frost", "Gray", "Holt", "Irwin", "Jones", "Kerr"];
/// City, state and postal code.
const PLACES: [(&str, &str, &str); 6] = [
    ("Austin", "TX", "78701"),
    ("Boston", "MA", "02108"),
    ("Chicago", "IL", "60601"),
    ("Denver", "CO", "80202"),
    ("Portland", "OR", "97201"),
    ("Seattle", "WA", "98101"),
];
const STREETS: [&str; 6] = ["Maple Street", "Oak Avenue", "Harbor Road", "Mill Lane", "Park Drive", "Station Road"];
const QUALITIES: [&str; 7] = ["Classic", "Compact", "Deluxe", "Everyday", "Premium", "Standard", "Travel"];
const THINGS: [&str; 8] =
    ["Backpack", "Desk Lamp", "Headphones", "Kettle", "Notebook", "Speaker", "Umbrella", "Water Bottle"];
const REMARKS: [&str; 6] = [
    "Charged twice this month",
    "Cannot sign in",
    "Arrived later than promised",
    "Needs a copy of the receipt",
    "No longer needed",
    "Question about the renewal",
];
const PEOPLE: [&str; 22] = [
    "doctor",
    "driver",
    "manager",
    "teacher",
    "staff",
    "candidate",
    "user",
    "customer",
    "employee",
    "member",
    "contact",
    "person",
    "passenger",
    "patient",
    "guest",
    "client",
    "owner",
    "author",
    "student",
    "agent",
    "account",
    "lead",
];
const AHEAD: [&str; 14] = [
    "due",
    "expires",
    "expiry",
    "expiration",
    "end",
    "ends",
    "until",
    "deadline",
    "departure",
    "arrival",
    "return",
    "renewal",
    "checkout",
    "scheduled",
];

/// Makes the values of one record or one call, which agree with each other: a name with its email, a city with its state.
pub struct Maker {
    pub stream: Stream,
    /// What the values describe.
    subject: String,
    persona: usize,
    /// In days. What happened first was this long ago.
    age: usize,
}

impl Maker {
    /// Makers with different `number`s make different people.
    pub fn new(seed: u64, subject: &str, number: usize) -> Self {
        let (first, mut stream) = (
            Stream::new(seed, &["persona", subject], 0).below(10_000),
            Stream::new(seed, &["record", subject], number as u64),
        );
        let age = if number % 3 == 2 { 120 + stream.below(400) } else { 2 + stream.below(26) };
        Self { stream, subject: subject.to_owned(), persona: first + number, age }
    }

    /// Dates are relative. `given` has the first word on every part, such as a reference.
    pub fn value(
        &mut self,
        name: &str,
        field: &Field,
        given: &mut dyn FnMut(&str, &Field, &mut Stream) -> Option<Value>,
    ) -> Value {
        if let Some(value) = given(name, field, &mut self.stream) {
            return value;
        }
        let is_listed = field.constant.is_some() || field.choices.is_some() || field.examples.is_some();
        let made = match field.kind {
            _ if is_listed => None,
            Kind::Object => {
                Some(field.fields.iter().map(|(name, field)| (name.clone(), self.value(name, field, given))).collect())
            }
            Kind::Array => {
                let (item, length) = (field.items.as_deref().cloned().unwrap_or_default(), 1 + self.stream.below(2));
                Some((0..length).map(|_| self.value(&names::singular(name), &item, given)).collect())
            }
            Kind::Date | Kind::Datetime => return self.moment(name, field.kind).into(),
            Kind::Integer | Kind::Number => self.number(name, field.kind),
            Kind::String | Kind::Any => self.text(name, field).map(Value::from),
            Kind::Boolean => None,
        };
        made.filter(|made| fits(field, made)).unwrap_or_else(|| {
            let start = "2027-01-01T00:00:00Z".parse().expect("a time");
            Seeder::drawing(Stream::new(self.stream.draw(), &[], 0), start)
                .value(name, &Field { default: None, ..field.clone() })
        })
    }

    fn moment(&mut self, name: &str, kind: Kind) -> String {
        let (words, base) = (names::words(name), if kind == Kind::Date { "today" } else { "now" });
        let has = |listed: &[&str]| words.iter().any(|word| listed.contains(&word.as_str()));
        match () {
            () if has(&["birth", "dob", "born", "birthday"]) => {
                format!("{base}-{}d", 7_500 + self.stream.below(15_000))
            }
            () if has(&["start", "starts", "departure", "checkin"]) => format!("{base}+{}d", 3 + self.age % 20),
            () if has(&AHEAD) => format!("{base}+{}d", 24 + self.stream.below(30)),
            () if has(&["updated", "modified", "last", "closed", "paid", "shipped", "delivered"]) => {
                format!("{base}-{}d", 1 + self.stream.below(self.age - 1))
            }
            () => format!("{base}-{}d", self.age),
        }
    }

    fn number(&mut self, name: &str, kind: Kind) -> Option<Value> {
        let (least, spread) = match names::words(name).last()?.as_str() {
            "amount" | "price" | "total" | "balance" | "cost" | "fee" | "subtotal" | "limit" => (10, 490),
            "cents" => (1_000, 49_000),
            "quantity" | "qty" | "count" | "seats" | "nights" | "guests" | "rating" | "stars" | "priority" | "page" => {
                (1, 4)
            }
            "age" => (19, 55),
            "year" => (2015, 11),
            _ => return None,
        };
        let whole = least + self.stream.below(spread);
        Some(if kind == Kind::Number && least == 10 {
            (whole as f64 + [0.0, 0.25, 0.5, 0.75][self.stream.below(4)]).into()
        } else {
            whole.into()
        })
    }

    fn text(&mut self, name: &str, field: &Field) -> Option<String> {
        let (words, persona) = (names::words(name), self.persona);
        let (given, family) = (GIVEN_NAMES[persona % GIVEN_NAMES.len()], FAMILY_NAMES[persona % FAMILY_NAMES.len()]);
        let login = format!("{given}.{family}{}", persona / (GIVEN_NAMES.len() * FAMILY_NAMES.len())).to_lowercase();
        let (city, state, postal_code) = PLACES[persona % PLACES.len()];
        let thing = format!("{} {}", QUALITIES[persona % QUALITIES.len()], THINGS[persona % THINGS.len()]);
        let is_person = words
            .iter()
            .chain(&names::words(&self.subject))
            .any(|word| PEOPLE.contains(&names::singular(word).as_str()) || word == "full");
        let last = words.last()?.trim_end_matches(|letter: char| letter.is_ascii_digit());
        Some(match (words[0].as_str(), field.format.as_deref().unwrap_or(last)) {
            (_, "email") | ("email", _) => format!("{login}@example.com"),
            (_, "username" | "login" | "handle") => login,
            ("first" | "given", "name") => given.to_owned(),
            ("last" | "family", "name") | (_, "surname") => family.to_owned(),
            ("company" | "organization", _) if last != "id" => format!("{family} Supplies"),
            (_, "name") if is_person => format!("{given} {family}"),
            (_, "name" | "item" | "product") => thing,
            (_, "phone" | "mobile") | ("phone", _) => format!("+1 202 555 01{:02}", persona % 100),
            (_, "address" | "street") => format!("{} {}", 1 + persona % 97, STREETS[persona % STREETS.len()]),
            (_, "city" | "origin" | "location") => city.to_owned(),
            (_, "destination") => PLACES[(persona + 1) % PLACES.len()].0.to_owned(),
            (_, "state" | "province") => state.to_owned(),
            (_, "zip" | "postcode") | ("zip" | "postal", _) => postal_code.to_owned(),
            (_, "country") => "US".to_owned(),
            (_, "currency") => "USD".to_owned(),
            (_, "language" | "locale") => "en".to_owned(),
            (_, "status") => ["active", "pending", "closed"][persona % 3].to_owned(),
            (
                _,
                "subject" | "title" | "summary" | "note" | "notes" | "comment" | "reason" | "description" | "message"
                | "body" | "text",
            ) => (*self.stream.pick(&REMARKS)?).to_owned(),
            _ => return None,
        })
    }
}

fn fits(field: &Field, value: &Value) -> bool {
    let has_rules = field.pattern.is_some() || field.format.is_some() || field.unique_items.is_some();
    let sizes = [field.min_length, field.max_length, field.min_items, field.max_items];
    let bounds =
        [&field.minimum, &field.maximum, &field.exclusive_minimum, &field.exclusive_maximum, &field.multiple_of];
    // Its parts have been held against their own fields, and a relative date is no date yet.
    let own = Field { fields: Default::default(), items: None, ..field.clone() };
    (!has_rules && sizes == [None; 4] && bounds.iter().all(|bound| bound.is_none()))
        || Shape::of(own).is_ok_and(|shape| shape.validate(value).is_ok())
}
