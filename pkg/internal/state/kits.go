package state

import (
	"maps"
	"slices"
)

// KitRecipe names the kit of a version that the cluster has used, if it has.
func (p *Profile) KitRecipe(version string) (recipe string, used bool) {
	if p.Kit == "" {
		return "", false
	}
	recipe, used = p.KitRecipes[version]
	// A node with no entry was made from a kit that has no recipe.
	return recipe, used || slices.ContainsFunc(p.Nodes, func(node Node) bool { return node.Joined && node.BornWith == version })
}

// UseKit remembers a kit that nodes are about to be made from.
func (p *Profile) UseKit(version, source, recipe string) {
	recipes := map[string]string{}
	if p.Kit != "" {
		maps.Copy(recipes, p.KitRecipes)
	}
	recipes[version] = recipe
	p.Kit, p.KitRecipes = source, recipes
}
