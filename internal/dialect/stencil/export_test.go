package stencil

// Without runs f while no Stencil learns anything.
func Without(f func()) {
	defer func(usual int) { maxFrame = usual }(maxFrame)
	maxFrame = 0
	f()
}
