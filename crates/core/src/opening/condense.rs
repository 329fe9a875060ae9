pub enum PassageKind {
    Reply,
    Call,
    Result,
}
#[allow(dead_code)]
pub struct Passage<'a> {
    pub kind: PassageKind,
    pub text: &'a str,
    pub failed: bool,
    pub turn: usize,
}
pub enum Kept {
    Whole,
    Condensed(String),
    LeftOut,
}
pub fn condense(passages: &[Passage], _: &[&str], mut budget: usize, label: usize) -> Vec<Kept> {
    let mut kept: Vec<_> = passages
        .iter()
        .rev()
        .map(|p| {
            let share = budget / 2;
            if share < 100 {
                return Kept::LeftOut;
            }
            let size = crate::tokens::estimate(p.text);
            budget -= size.min(share - 40) + label + 20;
            if size <= share - 40 {
                Kept::Whole
            } else {
                Kept::Condensed(crate::text::abridge(p.text, share - 40, "it"))
            }
        })
        .collect();
    kept.reverse();
    kept
}
