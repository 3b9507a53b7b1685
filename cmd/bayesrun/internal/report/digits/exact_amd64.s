//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define FOUR(name, value) \
	DATA  name<>+0(SB)/8, $value  \
	DATA  name<>+8(SB)/8, $value  \
	DATA  name<>+16(SB)/8, $value \
	DATA  name<>+24(SB)/8, $value \
	GLOBL name<>(SB), RODATA, $32

FOUR(magnitude, 0x7fffffffffffffff)
FOUR(exponent, 0x7ff0000000000000)
FOUR(bias, 1075) // of an exponent, for a whole mantissa
FOUR(log2, 1233) // 4096·log₁₀2
FOUR(one, 1)
FOUR(fiveBits, 31)
FOUR(halfUlp, 0x3ca0000000000000) // 2⁻⁵³
FOUR(half, 0.5)
FOUR(tenth, 0.1)
FOUR(ten, 10.0)
FOUR(perE8, 1e-8)
FOUR(e8, 1e8)
FOUR(twoTo52, 0x4330000000000000)
FOUR(perE4, 109951163) // 2⁴⁰/10⁴
FOUR(e4, 10000)
FOUR(perHundred, 0x147b147b147b147b) // 2¹⁹/100
FOUR(hundred, 0x0064006400640064)
FOUR(perTen, 0x199a199a199a199a) // 2¹⁶/10
FOUR(tens, 0x000a000a000a000a)
FOUR(zeros, 0x3030303030303030)

// PARKED is the spare end of a number's text.
#define PARKED(number) (number*Exact__size+Exact_text+const_width)(SI)

#define NEAREST $8
#define DOWN $9

// SPLIT takes the whole multiples of 1e8 from the whole numbers in from, into count.
#define SPLIT(from, count) \
	VADDPD       half<>(SB), from, count   \
	VMULPD       perE8<>(SB), count, count \
	VROUNDPD     DOWN, count, count        \
	VFNMADD231PD e8<>(SB), count, from

// EIGHT_DIGITS is eightDigits, on floats.
#define EIGHT_DIGITS(n) \
	VADDPD   twoTo52<>(SB), n, n      \
	VPMULUDQ perE4<>(SB), n, Y8       \
	VPSRLQ   $40, Y8, Y8              \
	VPMULUDQ e4<>(SB), Y8, Y9         \
	VPSUBD   Y9, n, n                 \
	VPSLLQ   $32, n, n                \
	VPOR     Y8, n, n                 \
	VPMULHUW perHundred<>(SB), n, Y8  \
	VPSRLW   $3, Y8, Y8               \
	VPMULLW  hundred<>(SB), Y8, Y9    \
	VPSUBW   Y9, n, n                 \
	VPSLLD   $16, n, n                \
	VPOR     Y8, n, n                 \
	VPMULHUW perTen<>(SB), n, Y8      \
	VPMULLW  tens<>(SB), Y8, Y9       \
	VPSUBW   Y9, n, n                 \
	VPSLLW   $8, n, n                 \
	VPOR     zeros<>(SB), Y8, Y8      \
	VPOR     Y8, n, n

// STORE writes a word of first and one of second at an offset in each of the four numbers.
#define STORE(first, second, offset) \
	VPUNPCKLQDQ  second, first, Y8                  \
	VPUNPCKHQDQ  second, first, Y9                  \
	VMOVDQU      X8, (offset)(SI)                   \
	VMOVDQU      X9, (offset+Exact__size)(SI)       \
	VEXTRACTI128 $1, Y8, (offset+2*Exact__size)(SI) \
	VEXTRACTI128 $1, Y9, (offset+3*Exact__size)(SI)

// This is findDigits on four numbers at a time. There is no wide product of whole numbers here, so
// floats stand in for them. Every step is exact, but for quotients that only need to be near.
//
// func findDigitsAVX2(numbers *Exact, count int, powersOfTen *[32]float64)
TEXT ·findDigitsAVX2(SB), NOSPLIT, $0-24
	MOVQ numbers+0(FP), SI
	MOVQ count+8(FP), CX
	MOVQ powersOfTen+16(FP), DI

four:
	VMOVSD      (SI), X0
	VMOVHPD     Exact__size(SI), X0, X0
	VMOVSD      (2*Exact__size)(SI), X1
	VMOVHPD     (3*Exact__size)(SI), X1, X1
	VINSERTF128 $1, X1, Y0, Y0
	VANDPD      magnitude<>(SB), Y0, Y0

	// Y1 = decimals, Y2 = 10^decimals
	VPSRLQ     $52, Y0, Y8
	VMOVDQU    bias<>(SB), Y1
	VPSUBQ     Y8, Y1, Y1
	VPMULUDQ   log2<>(SB), Y1, Y1
	VPSRLQ     $12, Y1, Y1
	VPADDQ     one<>(SB), Y1, Y1
	VPAND      fiveBits<>(SB), Y1, Y1
	VPCMPEQQ   Y8, Y8, Y8
	VXORPD     Y2, Y2, Y2
	VGATHERQPD Y8, (DI)(Y1*8), Y2

	// The scaled number is Y3 + Y4, and Y0 is half the distance to its neighbours.
	VMULPD      Y2, Y0, Y3
	VMOVAPD     Y3, Y4
	VFMSUB231PD Y2, Y0, Y4
	VANDPD      exponent<>(SB), Y0, Y0
	VMULPD      halfUlp<>(SB), Y0, Y0
	VMULPD      Y2, Y0, Y0

	// Now it is Y5·1e8 + Y6 + Y4, where Y6 is a multiple of ten and Y4 is below 32.
	SPLIT(Y3, Y5)
	VMULPD   tenth<>(SB), Y3, Y6
	VROUNDPD DOWN, Y6, Y6
	VMULPD   ten<>(SB), Y6, Y6
	VSUBPD   Y6, Y3, Y3
	VADDPD   Y3, Y4, Y4

	// Round Y4 to a multiple of ten if that is near enough, and else to a whole number.
	VMULPD    tenth<>(SB), Y4, Y7
	VROUNDPD  NEAREST, Y7, Y7
	VMULPD    ten<>(SB), Y7, Y7
	VSUBPD    Y7, Y4, Y8
	VANDPD    magnitude<>(SB), Y8, Y8
	VCMPPD    $1, Y0, Y8, Y8
	VROUNDPD  NEAREST, Y4, Y4
	VBLENDVPD Y8, Y7, Y4, Y4
	VADDPD    Y4, Y6, Y6

	// A second loop does the rest, since two short chains of steps overlap better than one long one.
	VMOVDQU Y1, PARKED(0)
	VMOVUPD Y5, PARKED(1)
	VMOVUPD Y6, PARKED(2)
	ADDQ    $(4*Exact__size), SI
	SUBQ    $4, CX
	JNZ     four

	MOVQ numbers+0(FP), SI
	MOVQ count+8(FP), CX

spell:
	VMOVDQU PARKED(0), Y1
	VMOVUPD PARKED(1), Y5
	VMOVUPD PARKED(2), Y6

	// Carry, which leaves one digit in Y7, eight in Y5 and eight in Y6.
	SPLIT(Y6, Y7)
	VADDPD Y7, Y5, Y5
	SPLIT(Y5, Y7)
	VADDPD twoTo52<>(SB), Y7, Y7
	VPSLLQ $56, Y7, Y7
	VPOR   zeros<>(SB), Y7, Y7
	EIGHT_DIGITS(Y5)
	EIGHT_DIGITS(Y6)
	STORE(Y1, Y7, Exact_decimals)
	STORE(Y5, Y6, Exact_text+8)

	ADDQ $(4*Exact__size), SI
	SUBQ $4, CX
	JNZ  spell
	VZEROUPPER
	RET
