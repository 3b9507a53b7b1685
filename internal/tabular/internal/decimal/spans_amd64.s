//go:build !purego

#include "textflag.h"

// This reads four numbers at once, one in each 64-bit lane. Each is taken from its end, in words of eight
// bytes with the last byte lowest. The digits make an exact sum of two float64s, which is divided by an
// exact power of ten. A lane that is anything else, or whose rounding is in doubt, gives NaN.

#define VECTOR(name, a, b, c, d) \
	DATA name+0(SB)/8, $a  \
	DATA name+8(SB)/8, $b  \
	DATA name+16(SB)/8, $c \
	DATA name+24(SB)/8, $d \
	GLOBL name(SB), RODATA|NOPTR, $32

#define CONSTANT(name, value) VECTOR(name, value, value, value, value)

CONSTANT(eachZero<>, 0x3030303030303030) // '0' in each byte
CONSTANT(eachNine<>, 0x0909090909090909)
CONSTANT(eachEight<>, 0x0808080808080808)
CONSTANT(eachSpace<>, 0x2020202020202020)
CONSTANT(eachE<>, 0x6565656565656565)
CONSTANT(lowByte<>, 0xff)
CONSTANT(plus<>, 0x2b)
CONSTANT(minus<>, 0x2d)
CONSTANT(eight<>, 8)
CONSTANT(bits64<>, 64)
CONSTANT(bits128<>, 128)
CONSTANT(mostBits<>, 184) // 23 bytes, so that all but the last word's digits make an exact float64
CONSTANT(mostPlaces<>, 176) // 10^22 is the last exact power
CONSTANT(twoNines<>, 0x0909)
CONSTANT(tens<>, 0x0a010a010a010a01)
CONSTANT(hundreds<>, 0x0064000100640001)
CONSTANT(myriads<>, 0x27100001)
CONSTANT(highHalf<>, 0xffffffff00000000)
CONSTANT(signBit<>, 0x8000000000000000)
CONSTANT(twoTo52<>, 0x4330000000000000)
CONSTANT(tenTo7<>, 0x416312d000000000)
CONSTANT(tenTo8<>, 0x4197d78400000000)
CONSTANT(above<>, 0x3ff0000000001000) // 1 + 2^-40
CONSTANT(below<>, 0x3fefffffffffe000) // 1 - 2^-40
VECTOR(reversed<>, 0x0001020304050607, 0x08090a0b0c0d0e0f, 0x0001020304050607, 0x08090a0b0c0d0e0f)
VECTOR(halves<>, 0x8080808005040100, 0x808080800d0c0908, 0x8080808005040100, 0x808080800d0c0908)

// The high halves of the float64s 10^i and 10^4i, whose low halves are zero.
VECTOR(powers<>, 0x402400003ff00000, 0x408f400040590000, 0x40f86a0040c38800, 0x416312d0412e8480)
VECTOR(fourthPowers<>, 0x40c388003ff00000, 0x3ff000004197d784, 0x3ff000003ff00000, 0x3ff000003ff00000)

#define LENGTH Y4   // the bits left to read
#define NEGATIVE Y5
#define PLACES Y6   // the power of ten to divide by, times 8
#define BAD Y7      // not zero in a lane that has failed
#define POINTS Y8   // the decimal points seen, times 8
#define LOW Y9      // the value of the last word
#define BASE Y10    // what the word before it counts for
#define HIGH Y11    // the value of the other words
#define POINT Y13
#define ONES Y14
#define ZERO Y15

// LOAD puts eight bytes from four places in the text into Y0.
#define LOAD(offset, a, b, c, d) \
	VPBROADCASTQ offset(BX)(a*1), Y0 \
	VPBROADCASTQ offset(BX)(b*1), Y1 \
	VPBROADCASTQ offset(BX)(c*1), Y2 \
	VPBROADCASTQ offset(BX)(d*1), Y3 \
	VPBLENDD     $0x0c, Y1, Y0, Y0   \
	VPBLENDD     $0xc0, Y3, Y2, Y2   \
	VPBLENDD     $0xf0, Y2, Y0, Y0

#define LOAD_WORD(offset) \
	LOAD(offset, R8, R9, R10, R11) \
	VPSHUFB reversed<>(SB), Y0, Y0

// OFFSETS loads the starts (0) or the ends (4) of four spans.
#define OFFSETS(offset, from) \
	MOVL (offset+0)(from), R8   \
	MOVL (offset+8)(from), R9   \
	MOVL (offset+16)(from), R10 \
	MOVL (offset+24)(from), R11

// SIGN looks at the low byte of y. It sets negative, and leaves 8 in y for a sign and 0 for none.
#define SIGN(y, negative) \
	VPAND    lowByte<>(SB), y, y      \
	VPCMPEQQ minus<>(SB), y, negative \
	VPCMPEQQ plus<>(SB), y, y         \
	VPOR     negative, y, y           \
	VPAND    eight<>(SB), y, y

// DIGITS turns the word in Y0 into its value, given the bits left in Y1 and those read before it. It
// marks the lanes without a point in Y2.
#define DIGITS(before, value) \
	VPSLLVQ    Y1, ONES, Y1              \
	VPXOR      eachZero<>(SB), Y0, Y0    \
	VPANDN     Y0, Y1, Y0                \
	VPCMPEQB   POINT, Y0, Y2             \
	VPADDQ     ONES, Y2, Y1              \
	VPANDN     Y1, Y2, Y1                \ // the bytes after the point
	VPCMPEQQ   ZERO, Y2, Y2              \ // no point
	VPSRLQ     $8, Y0, Y3                \
	VPBLENDVB  Y1, Y0, Y3, Y0            \
	VPSUBUSB   eachNine<>(SB), Y0, Y3    \
	VPOR       Y3, BAD, BAD              \
	VPAND      eachEight<>(SB), Y1, Y1   \
	VPSADBW    ZERO, Y1, Y1              \
	VPADDQ     before, Y1, Y1            \
	VPANDN     Y1, Y2, Y1                \
	VPADDQ     Y1, PLACES, PLACES        \
	VPANDN     eight<>(SB), Y2, Y1       \
	VPADDQ     Y1, POINTS, POINTS        \
	VPMADDUBSW tens<>(SB), Y0, Y0        \
	VPMADDWD   hundreds<>(SB), Y0, Y0    \
	VPSHUFB    halves<>(SB), Y0, Y0      \
	VPMADDWD   myriads<>(SB), Y0, Y0     \
	VPOR       twoTo52<>(SB), Y0, Y0     \
	VSUBPD     twoTo52<>(SB), Y0, value

// NEXT_BASE follows DIGITS: a word with the point holds only seven digits.
#define NEXT_BASE(base) \
	VMOVDQU   tenTo7<>(SB), Y1 \
	VBLENDVPD Y2, tenTo8<>(SB), Y1, base

// DIVISOR puts 10^PLACES in Y1, as 10^(p mod 8) times 10^(4·(p div 8)) twice.
#define DIVISOR \
	VPSLLQ $29, PLACES, Y1            \
	VPSLLQ $26, PLACES, Y2            \
	VPERMD powers<>(SB), Y1, Y1       \
	VPERMD fourthPowers<>(SB), Y2, Y2 \
	VPAND  highHalf<>(SB), Y1, Y1     \
	VPAND  highHalf<>(SB), Y2, Y2     \
	VMULPD Y2, Y2, Y2                 \
	VMULPD Y2, Y1, Y1

// func parseByFours(values []float64, text []byte, spans []Span, point byte) (complete bool)
TEXT ·parseByFours(SB), NOSPLIT, $32-81
	MOVQ         text_base+24(FP), BX
	MOVQ         values_base+0(FP), DI
	MOVQ         spans_base+48(FP), SI
	MOVQ         spans_len+56(FP), R13
	SUBQ         $4, R13               // the spans after these four
	MOVBLZX      point+72(FP), AX
	XORL         $0x30, AX
	VMOVD        AX, X0
	VPBROADCASTB X0, POINT
	VPCMPEQB     ONES, ONES, ONES
	VPXOR        ZERO, ZERO, ZERO
	VPXOR        Y12, Y12, Y12         // the lanes that have ever failed

four:
	VMOVDQU (SI), Y0
	VPSLLQ  $32, Y0, Y1
	VPSUBD  Y1, Y0, Y0
	VPSRLQ  $32, Y0, Y0
	VPSLLQ  $3, Y0, LENGTH
	OFFSETS(0, SI)
	LOAD(0, R8, R9, R10, R11)
	SIGN(Y0, NEGATIVE)
	VPSUBQ  Y0, LENGTH, LENGTH
	VPXOR   PLACES, PLACES, PLACES
	VPXOR   BAD, BAD, BAD
	VPXOR   POINTS, POINTS, POINTS
	OFFSETS(4, SI)
	LOAD_WORD(-8)

	VPSLLVQ  LENGTH, ONES, Y1
	VPOR     eachSpace<>(SB), Y0, Y2
	VPCMPEQB eachE<>(SB), Y2, Y2
	VPTEST   Y2, Y1
	JCC      exponent

mantissa:
	VMOVDQA   LENGTH, Y1
	DIGITS(ZERO, LOW)
	VPCMPGTQ  bits64<>(SB), LENGTH, Y1
	VPMOVMSKB Y1, AX
	TESTL     AX, AX
	JNE       long
	DIVISOR
	VDIVPD    Y1, LOW, Y0

check:
	// There must be a digit, at most one point, and a power in the tables.
	VPCMPGTQ POINTS, LENGTH, Y1
	VPCMPGTQ eight<>(SB), POINTS, Y2
	VPSUBUSW mostPlaces<>(SB), PLACES, Y3 // also if negative
	VPOR     Y2, BAD, BAD
	VPOR     Y3, BAD, BAD
	VPCMPEQQ ZERO, BAD, BAD
	VPAND    Y1, BAD, BAD
	VPXOR    ONES, BAD, BAD
	VPOR     BAD, Y12, Y12
	VPAND    signBit<>(SB), NEGATIVE, NEGATIVE
	VPOR     NEGATIVE, Y0, Y0
	VPOR     BAD, Y0, Y0
	VMOVDQU  Y0, (DI)

	// The last four can overlap those before.
	ADDQ $32, SI
	ADDQ $32, DI
	SUBQ $4, R13
	JGE  four
	CMPQ R13, $-4
	JEQ  done
	LEAQ (SI)(R13*8), SI
	LEAQ (DI)(R13*8), DI
	XORL R13, R13
	JMP  four

done:
	VPTEST Y12, Y12
	SETEQ  complete+80(FP)
	VZEROUPPER
	RET

long:
	NEXT_BASE(BASE)
	LOAD_WORD(-16)
	VPSUBUSW  bits64<>(SB), LENGTH, Y1
	DIGITS(bits64<>(SB), HIGH)
	VPCMPGTQ  bits128<>(SB), LENGTH, Y1
	VPMOVMSKB Y1, AX
	TESTL     AX, AX
	JEQ       divide
	NEXT_BASE(Y3)
	VMOVDQU   Y3, (SP)
	LOAD_WORD(-24)
	VPSUBUSW  bits128<>(SB), LENGTH, Y1
	DIGITS(bits128<>(SB), Y0)
	VFMADD231PD (SP), Y0, HIGH
	VPCMPGTQ  mostBits<>(SB), LENGTH, Y1
	VPOR      Y1, BAD, BAD

divide:
	// The mantissa is exactly Y3 + HIGH, and the quotient Y0 + HIGH to some 100 bits.
	VMOVDQA      LOW, Y3
	VFMADD231PD  BASE, HIGH, Y3
	VFMSUB213PD  Y3, BASE, HIGH
	VADDPD       LOW, HIGH, HIGH
	DIVISOR
	VDIVPD       Y1, Y3, Y0
	VFNMADD231PD Y1, Y0, Y3
	VADDPD       Y3, HIGH, HIGH
	VDIVPD       Y1, HIGH, HIGH

	// It is rounded correctly if a little more and a little less round alike.
	VMOVDQA     Y0, Y1
	VFMADD231PD above<>(SB), HIGH, Y0
	VFMADD231PD below<>(SB), HIGH, Y1
	VPXOR       Y0, Y1, Y1
	VPOR        Y1, BAD, BAD
	JMP         check

exponent:
	// Y2 marks each e. Read what follows the last, and move the ends back to it.
	VPANDN   Y2, Y1, Y2
	VPADDQ   ONES, Y2, Y1
	VPANDN   Y1, Y2, Y1
	VPCMPEQQ ZERO, Y2, Y2                // no exponent
	VPANDN   Y1, Y2, Y1                  // its bytes
	VPAND    eachEight<>(SB), Y1, LOW
	VPSADBW  ZERO, LOW, LOW              // their bits
	VPSUBQ   eight<>(SB), LOW, Y3
	VPSRLVQ  Y3, Y0, Y3
	SIGN(Y3, HIGH)
	VPSRLVQ  Y3, Y1, Y1                  // its digits, of which only two can be other than 0
	VPXOR    eachZero<>(SB), Y0, Y0
	VPAND    Y1, Y0, Y0
	VPCMPEQQ ZERO, Y1, Y1
	VPANDN   Y1, Y2, Y1
	VPSUBUSB twoNines<>(SB), Y0, BAD
	VPOR     Y1, BAD, BAD

	VPMADDUBSW tens<>(SB), Y0, Y0
	VPSLLQ     $3, Y0, Y0
	VPXOR      HIGH, Y0, Y0
	VPSUBQ     Y0, HIGH, PLACES

	VPADDQ  eight<>(SB), LOW, LOW
	VPANDN  LOW, Y2, LOW
	VPSUBQ  LOW, LENGTH, LENGTH
	VPSLLQ  $29, LOW, LOW
	VMOVDQU (SI), Y0
	VPSUBD  LOW, Y0, Y0
	VMOVDQU Y0, (SP)
	OFFSETS(4, SP)
	LOAD_WORD(-8)
	JMP     mantissa
