//! Recipes: tried methods for an isolated call, each with the schema of its answer.

use veri_models::Capability;

pub(crate) struct Recipe {
    pub name: &'static str,
    pub capability: Capability,
    pub method: &'static str,
    /// Absent for a recipe that makes an image.
    pub schema: Option<&'static str>,
}

macro_rules! recipe {
    ($name:literal, $capability:ident $(, $schema:literal)?) => {
        Recipe {
            name: $name,
            capability: Capability::$capability,
            method: include_str!(concat!("../../recipes/", $name, ".md")),
            schema: recipe!(@schema $($schema)?),
        }
    };
    (@schema) => { None };
    (@schema $file:literal) => { Some(include_str!(concat!("../../recipes/", $file))) };
}

pub(crate) const RECIPES: [Recipe; 6] = [
    recipe!("background_inpaint_v1", Edit),
    recipe!("grounded_ocr_v1", Inspect, "lines.json"),
    recipe!("visual_align_v1", Align, "comparison.json"),
    recipe!("visual_compare_appearance_v1", Compare, "comparison.json"),
    recipe!("visual_compare_spatial_v1", Compare, "comparison.json"),
    recipe!("visual_locate_v1", Locate, "locations.json"),
];

/// Each recipe with its capability, for the prompt and for errors.
pub(crate) fn catalogue() -> String {
    RECIPES.map(|recipe| format!("`{}` ({})", recipe.name, recipe.capability)).join(", ")
}
